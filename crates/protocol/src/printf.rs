//! Turns the records that kernels' `printf` calls leave into text.
//!
//! The C library's own `printf` is of no use here: it follows the application's locale and rounding
//! mode, and trusts its format. Here the compiler's description of an argument decides what is
//! read, so a format that does not match prints nonsense at worst.

mod number;

use crate::metadata::{PrintfArgument, PrintfSite};

/// Widths and precisions are cut to this.
const MAX_FIELD: usize = 4096;

/// Where the bytes of a [`PrintfArgument::Copied`] start.
const COPY_START: usize = 16;

/// One conversion specification.
#[derive(Clone, Copy, Default)]
struct Conversion {
    left: bool,
    plus: bool,
    space: bool,
    alternate: bool,
    zero: bool,
    width: usize,
    precision: Option<usize>,
    /// A `*`, for which an argument before the value gives the number.
    takes_width: bool,
    takes_precision: bool,
    /// The size that a length modifier gives an integer.
    integer_bytes: Option<usize>,
    letter: u8,
}

/// How much of a string a `%s` prints at most. The string need not end before that.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TextLimit {
    Whole,
    Bytes(usize),
    /// As many bytes as the argument before the string says.
    Given,
}

/// For each argument that `format` takes, its limit if it is a string.
pub fn text_limits(format: &[u8]) -> Vec<Option<TextLimit>> {
    let (mut format, mut limits) = (until_nul(format), Vec::new());
    while let Some(&byte) = format.split_off_first() {
        let mut rest = format;
        let Some(it) = (byte == b'%').then(|| Conversion::parse(&mut rest)).flatten() else {
            continue;
        };
        format = rest;
        if it.letter != b'%' {
            let stars = usize::from(it.takes_width) + usize::from(it.takes_precision);
            limits.extend(std::iter::repeat_n(None, stars));
            limits.push((it.letter == b's').then_some(match it.precision {
                _ if it.takes_precision => TextLimit::Given,
                Some(bytes) => TextLimit::Bytes(bytes),
                None => TextLimit::Whole,
            }));
        }
    }
    limits
}

/// The text of `records`, which are laid out as [`crate::abi::PrintfHeader`] says.
pub fn render(sites: &[PrintfSite], mut records: &[u8]) -> Vec<u8> {
    let mut text = Vec::new();
    while render_record(sites, &mut records, &mut text).is_some() {}
    text
}

/// Writes a launch's output to standard output, after what the application has printed so far.
/// `used` and `records` are the header's count and the bytes that follow the header.
pub fn print(kernel: &str, sites: &[PrintfSite], used: u64, records: &[u8]) {
    let text = render(sites, records);
    if !text.is_empty() {
        sorrel_sys::console::print(&text);
    }
    if used > records.len() as u64 {
        let room = records.len();
        sorrel_sys::log(format_args!(
            "kernel '{kernel}' lost printf output: it needed {used} bytes, and the buffer has {room}"
        ));
    }
}

fn render_record(sites: &[PrintfSite], records: &mut &[u8], text: &mut Vec<u8>) -> Option<()> {
    let site = sites.get(little_endian(records.split_off(..8)?) as usize)?;
    let values = site.arguments.iter().map(|argument| {
        let size = match *argument {
            PrintfArgument::Integer { bytes, count } | PrintfArgument::Float { bytes, count } => {
                usize::from(bytes) * usize::from(count)
            }
            PrintfArgument::Text(_) => 8,
            PrintfArgument::Copied => {
                COPY_START + little_endian(records.get(8..16)?) as u32 as usize
            }
        };
        Some((argument, &records.split_off(..size.next_multiple_of(8))?[..size]))
    });
    let mut values = values.collect::<Option<Vec<_>>>()?.into_iter();
    let mut format = until_nul(match &site.format {
        Some(format) => format.as_slice(),
        None => values.next()?.1.get(COPY_START..)?,
    });
    while let Some(&byte) = format.split_off_first() {
        let mut rest = format;
        let conversion = (byte == b'%').then(|| Conversion::parse(&mut rest)).flatten();
        match conversion {
            Some(Conversion { letter: b'%', .. }) => text.push(b'%'),
            Some(conversion)
                if let Some(conversion) =
                    conversion.with_numbers(values.by_ref().map(|it| it.1))
                    && let Some((argument, bytes)) = values.next() =>
            {
                conversion.write(argument, bytes, text);
            }
            _ => {
                text.push(byte);
                continue;
            }
        }
        format = rest;
    }
    Some(())
}

impl Conversion {
    /// Reads what follows a `%`.
    fn parse(format: &mut &[u8]) -> Option<Self> {
        let flags = take_while(format, |byte| b"-+ #0".contains(byte));
        let (takes_width, width) = (skip(format, b"*"), decimal(format));
        let takes_precision = skip(format, b".*");
        let precision = skip(format, b".").then(|| decimal(format));
        if skip(format, b"v") {
            decimal(format);
        }
        let integer_bytes = match take_while(format, |byte| b"hlzjt".contains(byte)) {
            b"" => None,
            b"hh" => Some(1),
            b"h" => Some(2),
            b"hl" => Some(4),
            _ => Some(8),
        };
        let letter =
            *format.split_off_first().filter(|byte| b"diouxXfFeEgGaAcsp%".contains(byte))?;
        let [left, plus, space, alternate, zero] = b"-+ #0".map(|flag| flags.contains(&flag));
        Some(Self {
            left,
            plus,
            space,
            alternate,
            zero,
            width,
            precision,
            takes_width,
            takes_precision,
            integer_bytes,
            letter,
        })
    }

    /// Takes an `int` for each `*`. A negative width aligns left, and a negative precision is none.
    fn with_numbers<'a>(mut self, values: impl Iterator<Item = &'a [u8]>) -> Option<Self> {
        let mut numbers = values.map(|bytes| little_endian(bytes) as i32);
        if self.takes_width {
            let width = numbers.next()?;
            self.left |= width < 0;
            self.width = (width.unsigned_abs() as usize).min(MAX_FIELD);
        }
        if self.takes_precision {
            self.precision = usize::try_from(numbers.next()?).ok().map(|it| it.min(MAX_FIELD));
        }
        Some(self)
    }

    fn string(&self, string: &[u8], text: &mut Vec<u8>) {
        let shown = string.len().min(self.precision.unwrap_or(usize::MAX));
        self.pad("", &string[..shown], false, text);
    }

    fn write(&self, argument: &PrintfArgument, bytes: &[u8], text: &mut Vec<u8>) {
        let (size, is_float) = match argument {
            PrintfArgument::Text(literals) => {
                let literal = literals.get(little_endian(bytes) as usize);
                return self.string(until_nul(literal.map_or(b"(null)", Vec::as_slice)), text);
            }
            PrintfArgument::Copied if self.letter == b's' && bytes[..8] != [0; 8] => {
                return self.string(&bytes[COPY_START..], text);
            }
            PrintfArgument::Copied => {
                let address = PrintfArgument::Integer { bytes: 8, count: 1 };
                return self.write(&address, &bytes[..8], text);
            }
            PrintfArgument::Integer { bytes, .. } => (usize::from(*bytes), false),
            PrintfArgument::Float { bytes, .. } => (usize::from(*bytes), true),
        };
        let size = size.clamp(1, 8);
        for (index, element) in bytes.chunks(size).enumerate() {
            if index > 0 {
                text.push(b',');
            }
            let bits = little_endian(element);
            match self.letter {
                b'c' => self.pad("", &[bits as u8], false, text),
                b's' => self.pad("", b"(null)", false, text),
                b'p' => self.pad("0x", format!("{bits:x}").as_bytes(), false, text),
                b'd' | b'i' | b'o' | b'u' | b'x' | b'X' => {
                    self.integer(bits, size.min(self.integer_bytes.unwrap_or(8)), text);
                }
                _ => self.float(if is_float { number::widen(bits, size) } else { bits }, text),
            }
        }
    }

    /// Fills the field. Zeros go between `prefix` and `body`.
    fn pad(&self, prefix: &str, body: &[u8], may_zero: bool, text: &mut Vec<u8>) {
        let gap = self.width.saturating_sub(prefix.len() + body.len());
        let (before, zeros, after) = match (self.left, self.zero && may_zero) {
            (true, _) => (0, 0, gap),
            (false, true) => (0, gap, 0),
            (false, false) => (gap, 0, 0),
        };
        text.extend(std::iter::repeat_n(b' ', before).chain(prefix.bytes()));
        text.extend(std::iter::repeat_n(&b'0', zeros).chain(body));
        text.extend(std::iter::repeat_n(b' ', after));
    }
}

fn little_endian(bytes: &[u8]) -> u64 {
    bytes.iter().rev().fold(0, |value, &byte| value << 8 | u64::from(byte))
}

fn until_nul(mut text: &[u8]) -> &[u8] {
    take_while(&mut text, |&byte| byte != 0)
}

fn take_while<'a>(text: &mut &'a [u8], wanted: impl Fn(&u8) -> bool) -> &'a [u8] {
    let taken;
    (taken, *text) = text.split_at(text.iter().take_while(|byte| wanted(byte)).count());
    taken
}

fn skip(text: &mut &[u8], prefix: &[u8]) -> bool {
    text.strip_prefix(prefix).map(|rest| *text = rest).is_some()
}

fn decimal(text: &mut &[u8]) -> usize {
    let digits = take_while(text, u8::is_ascii_digit).iter();
    digits.fold(0, |value, digit| (value * 10 + usize::from(digit - b'0')).min(MAX_FIELD))
}

#[cfg(test)]
mod tests;
