//! A kernel test as data: a `.cl` file whose `//!` lines say how to run it and what to expect.
//!
//! `docs/testing.md` describes the lines.

use crate::values::{Element, Values};
use sorrel_tests::cl;

const ORDERS: &[(&str, u32)] = &[
    ("R", cl::CL_R),
    ("RGB", cl::CL_RGB),
    ("RGBA", cl::CL_RGBA),
    ("sRGBA", cl::CL_sRGBA),
    ("DEPTH", cl::CL_DEPTH),
];
const CHANNEL_TYPES: &[(&str, u32)] = &[
    ("UNORM_INT8", cl::CL_UNORM_INT8),
    ("UNORM_SHORT_565", cl::CL_UNORM_SHORT_565),
    ("UNORM_INT16", cl::CL_UNORM_INT16),
    ("SIGNED_INT8", cl::CL_SIGNED_INT8),
    ("FLOAT", cl::CL_FLOAT),
];

#[derive(Debug, Default)]
pub struct Case {
    pub options: String,
    /// Extensions and features without which the device cannot run the case.
    pub needs: Vec<String>,
    /// The kernels that need not be vectorised.
    pub sequential: Vec<String>,
    pub steps: Vec<Step>,
    /// How many of the first steps may be repeated until their kernels are specialised.
    pub warm: Option<usize>,
}

#[derive(Debug)]
pub enum Step {
    Make { name: String, object: Object },
    Run(Launch),
    Expect(Expectation),
}

#[derive(Debug)]
pub enum Object {
    Buffer(Vec<u8>),
    /// A buffer over host memory that ends where an inaccessible page starts.
    Guarded(Vec<u8>),
    /// A buffer that is given no contents, so that only the pages in use cost anything.
    Sparse {
        bytes: usize,
    },
    /// A sub-buffer, and what is written to it, if anything.
    Part {
        parent: String,
        origin: usize,
        bytes: usize,
        contents: Option<Vec<u8>>,
    },
    Svm {
        bytes: usize,
    },
    Usm {
        bytes: usize,
    },
    Pipe {
        packet_bytes: u32,
        packets: u32,
    },
    /// A queue for kernels to enqueue on.
    Queue {
        bytes: u64,
        is_default: bool,
    },
    Image {
        size: Vec<usize>,
        format: (u32, u32),
        buffer: Option<String>,
    },
}

#[derive(Debug)]
pub struct Launch {
    pub kernel: String,
    pub arguments: Vec<Argument>,
    pub range: sorrel_tests::Range,
}

#[derive(Debug)]
pub enum Argument {
    Named(String),
    Null,
    Local(usize),
    Value(Vec<u8>),
}

#[derive(Debug)]
pub struct Expectation {
    pub buffer: String,
    pub element: Element,
    /// `None` stands for whatever the scalar reference gives.
    pub bytes: Option<Vec<u8>>,
}

impl Case {
    pub fn parse(text: &str) -> Result<Self, String> {
        let mut case = Self::default();
        let mut buffers = Vec::new();
        // A line that starts with more spaces continues the one before.
        let lines: Vec<_> = text.lines().filter_map(|line| line.strip_prefix("//!")).collect();
        for line in lines.join("\n").replace("\n  ", " ").lines() {
            case.add(line.trim(), &mut buffers).ok_or_else(|| format!("cannot read `{line}`"))?;
        }
        if case.expectations().count() == 0 {
            return Err("the case expects nothing".into());
        }
        Ok(case)
    }

    pub fn expectations(&self) -> impl Iterator<Item = &Expectation> {
        self.steps.iter().filter_map(|step| match step {
            Step::Expect(expectation) => Some(expectation),
            _ => None,
        })
    }

    fn add(&mut self, line: &str, buffers: &mut Vec<(String, Values)>) -> Option<()> {
        let (keyword, rest) = line.split_once(' ').unwrap_or((line, ""));
        let (head, values) =
            rest.split_once(" = ").map_or((rest, None), |(head, values)| (head, Some(values)));
        let words: Vec<_> = head.split([' ', '[', ']']).filter(|word| !word.is_empty()).collect();
        match (keyword, words.as_slice()) {
            ("options", _) => self.options = rest.into(),
            ("needs", _) => self.needs.extend(words.iter().map(|word| word.to_string())),
            ("sequential", &[kernel]) => self.sequential.push(kernel.into()),
            ("warm", []) => self.warm = Some(self.steps.len()),
            ("run", _) => self.steps.push(Step::Run(parse_run(rest)?)),
            ("expect", &[name]) => {
                let (_, shape) = buffers.iter().rfind(|buffer| buffer.0 == name)?;
                let values = values.unwrap_or("0");
                let bytes = if values == "reference" { None } else { Some(shape.parse(values)?) };
                let element = shape.element;
                self.steps.push(Step::Expect(Expectation { buffer: name.into(), element, bytes }));
            }
            ("queue", &[name, bytes]) => {
                let object =
                    Object::Queue { bytes: bytes.parse().ok()?, is_default: name == "default" };
                self.steps.push(Step::Make { name: name.into(), object });
            }
            ("image", &[name, ref size @ .., order, kind]) => {
                let number =
                    |names: &[(&str, u32)], name| Some(names.iter().find(|n| n.0 == name)?.1);
                let object = Object::Image {
                    size: size.iter().map(|word| word.parse().ok()).collect::<Option<_>>()?,
                    format: (number(ORDERS, order)?, number(CHANNEL_TYPES, kind)?),
                    buffer: values.map(String::from),
                };
                self.steps.push(Step::Make { name: name.into(), object });
            }
            (_, &[element, name, length, ref place @ ..]) => {
                let shape =
                    Values { element: Element::parse(element)?, length: length.parse().ok()? };
                let object = parse_array(keyword, shape, place, values)?;
                if matches!(object, Object::Buffer(_) | Object::Guarded(_) | Object::Part { .. }) {
                    buffers.push((name.into(), shape));
                }
                self.steps.push(Step::Make { name: name.into(), object });
            }
            _ => return None,
        }
        Some(())
    }
}

/// An object that is declared as `KEYWORD TYPE NAME[LENGTH] PLACE = VALUES`.
fn parse_array(
    keyword: &str,
    shape: Values,
    place: &[&str],
    values: Option<&str>,
) -> Option<Object> {
    let bytes = shape.length * shape.element.bytes;
    let contents = || shape.parse(values.unwrap_or("0"));
    Some(match (keyword, place, values) {
        ("buffer", [], _) => Object::Buffer(contents()?),
        ("guarded", [], _) => Object::Guarded(contents()?),
        ("sparse", [], None) => Object::Sparse { bytes },
        ("svm", [], None) => Object::Svm { bytes },
        ("usm", [], None) => Object::Usm { bytes },
        ("pipe", [], None) => {
            Object::Pipe { packet_bytes: shape.element.bytes as u32, packets: shape.length as u32 }
        }
        ("part", &["of", parent, "at", index], _) => Object::Part {
            parent: parent.into(),
            origin: index.parse::<usize>().ok()? * shape.element.bytes,
            bytes,
            contents: if values.is_some() { Some(contents()?) } else { None },
        },
        _ => return None,
    })
}

/// `name(a, int 5, local 64) global 8 2 local 4 1 offset 0 3`
fn parse_run(text: &str) -> Option<Launch> {
    let (kernel, rest) = text.split_once('(')?;
    let (arguments, sizes) = rest.split_once(')')?;
    let arguments =
        arguments.split_terminator(',').map(|argument| match argument.trim().split_once(' ') {
            None if argument.trim() == "null" => Some(Argument::Null),
            None => Some(Argument::Named(argument.trim().into())),
            Some(("local", bytes)) => bytes.parse().ok().map(Argument::Local),
            Some((element, values)) => {
                let length = values.split_whitespace().count();
                Values { element: Element::parse(element)?, length }
                    .parse(values)
                    .map(Argument::Value)
            }
        });
    let list = |keyword| {
        let words = sizes.split_whitespace().skip_while(move |&word| word != keyword).skip(1);
        words.map_while(|word| word.parse().ok()).collect()
    };
    let range = sorrel_tests::Range {
        global: list("global"),
        local: list("local"),
        offset: list("offset"),
    };
    Some(Launch { kernel: kernel.into(), arguments: arguments.collect::<Option<_>>()?, range })
}
