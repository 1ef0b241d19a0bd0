//! The contents of a case's buffers, as text and as bytes.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Signed,
    Unsigned,
    Float,
}

/// A scalar type of OpenCL C.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Element {
    pub name: &'static str,
    pub kind: Kind,
    pub bytes: usize,
}

pub const ELEMENTS: [Element; 10] = [
    Element { name: "char", kind: Kind::Signed, bytes: 1 },
    Element { name: "uchar", kind: Kind::Unsigned, bytes: 1 },
    Element { name: "short", kind: Kind::Signed, bytes: 2 },
    Element { name: "ushort", kind: Kind::Unsigned, bytes: 2 },
    Element { name: "int", kind: Kind::Signed, bytes: 4 },
    Element { name: "uint", kind: Kind::Unsigned, bytes: 4 },
    Element { name: "long", kind: Kind::Signed, bytes: 8 },
    Element { name: "ulong", kind: Kind::Unsigned, bytes: 8 },
    Element { name: "float", kind: Kind::Float, bytes: 4 },
    Element { name: "double", kind: Kind::Float, bytes: 8 },
];

impl Element {
    pub fn parse(name: &str) -> Option<Self> {
        ELEMENTS.into_iter().find(|element| element.name == name)
    }

    pub fn bits(self) -> u32 {
        8 * self.bytes as u32
    }

    /// The integer that the low bits of `value` make in this type.
    pub fn wrap(self, value: i128) -> i128 {
        let spare = 128 - self.bits();
        match self.kind {
            Kind::Signed => value << spare >> spare,
            _ => ((value as u128) << spare >> spare) as i128,
        }
    }

    fn encode(self, word: &str) -> Option<u64> {
        match (word.strip_prefix("0x"), self.kind, self.bytes) {
            (Some(digits), ..) => u64::from_str_radix(digits, 16).ok(),
            (None, Kind::Float, 4) => word.parse().ok().map(|x: f32| x.to_bits().into()),
            (None, Kind::Float, _) => word.parse().ok().map(f64::to_bits),
            (None, ..) => word.parse().ok().filter(|&x| self.wrap(x) == x).map(|x| x as u64),
        }
    }

    /// Two values are the same if they show alike: every NaN is one value, and the zeros are two.
    pub fn show(self, bytes: &[u8]) -> String {
        let bits = bytes.iter().rfold(0, |bits, &byte| bits << 8 | u64::from(byte));
        match (self.kind, self.bytes) {
            (Kind::Float, 4) => format!("{:?}", f32::from_bits(bits as u32)),
            (Kind::Float, _) => format!("{:?}", f64::from_bits(bits)),
            _ => self.wrap(bits.into()).to_string(),
        }
    }

    /// Says where two buffers differ, if they do.
    pub fn difference(self, actual: &[u8], expected: &[u8]) -> Option<String> {
        if actual == expected {
            return None;
        }
        let pairs = actual.chunks(self.bytes).zip(expected.chunks(self.bytes)).enumerate();
        let wrong: Vec<_> = pairs
            .filter(|(_, (a, e))| a != e && self.show(a) != self.show(e))
            .map(|(index, (a, e))| format!("[{index}] is {}, not {}", self.show(a), self.show(e)))
            .collect();
        let first = &wrong[..wrong.len().min(4)];
        (!wrong.is_empty()).then(|| format!("{} wrong: {}", wrong.len(), first.join("; ")))
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Values {
    pub element: Element,
    pub length: usize,
}

impl Values {
    /// `random SEED`, or a list that repeats to fill the buffer. In a list, `2..5` is `2 3 4` and
    /// `7*3` is `7 7 7`. Hexadecimal gives a value's bits.
    pub fn parse(self, text: &str) -> Option<Vec<u8>> {
        let Self { element, length } = self;
        if let Some(seed) = text.strip_prefix("random ") {
            let mut random = fastrand::Rng::with_seed(seed.parse().ok()?);
            let mut bytes = vec![0; length * element.bytes];
            random.fill(&mut bytes);
            return Some(bytes);
        }
        let mut list = Vec::new();
        for word in text.split_whitespace() {
            if let Some((first, end)) = word.split_once("..") {
                for value in first.parse::<i64>().ok()?..end.parse().ok()? {
                    list.push(element.encode(&value.to_string())?);
                }
            } else {
                let (value, count) = word.split_once('*').unwrap_or((word, "1"));
                list.extend(std::iter::repeat_n(element.encode(value)?, count.parse().ok()?));
            }
        }
        let once = list.iter().flat_map(|bits| bits.to_le_bytes().into_iter().take(element.bytes));
        let times = length.checked_div(list.len()).filter(|times| times * list.len() == length)?;
        Some(once.collect::<Vec<_>>().repeat(times))
    }
}
