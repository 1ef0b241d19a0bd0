//! A kernel test as data: a `.cl` file whose `//!` lines say how to run it and what to expect.
//!
//! `docs/testing.md` describes the lines.

use crate::values::{Element, Values};
use sorrel_tests::cl;

const ORDERS: &[(&str, u32)] =
    &[("R", cl::CL_R), ("RGBA", cl::CL_RGBA), ("sRGBA", cl::CL_sRGBA), ("DEPTH", cl::CL_DEPTH)];
const CHANNEL_TYPES: &[(&str, u32)] = &[
    ("UNORM_INT8", cl::CL_UNORM_INT8),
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
}

#[derive(Debug)]
pub enum Step {
    Buffer { name: String, bytes: Vec<u8> },
    Pipe { name: String, packet_bytes: u32, packets: u32 },
    Image { name: String, size: Vec<usize>, format: (u32, u32), buffer: Option<String> },
    Run { kernel: String, arguments: Vec<Argument>, range: sorrel_tests::Range },
    Expect(Expectation),
}

#[derive(Debug)]
pub enum Argument {
    Named(String),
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
        let (keyword, rest) = line.split_once(' ')?;
        let (head, values) = rest.split_once(" = ").unwrap_or((rest, "0"));
        let words: Vec<_> = head.split([' ', '[', ']']).filter(|word| !word.is_empty()).collect();
        match (keyword, words.as_slice()) {
            ("options", _) => self.options = rest.into(),
            ("needs", _) => self.needs.extend(words.iter().map(|word| word.to_string())),
            ("sequential", &[kernel]) => self.sequential.push(kernel.into()),
            ("buffer", &[element, name, length]) => {
                let shape =
                    Values { element: Element::parse(element)?, length: length.parse().ok()? };
                self.steps.push(Step::Buffer { name: name.into(), bytes: shape.parse(values)? });
                buffers.push((name.into(), shape));
            }
            ("pipe", &[element, name, packets]) => self.steps.push(Step::Pipe {
                name: name.into(),
                packet_bytes: Element::parse(element)?.bytes as u32,
                packets: packets.parse().ok()?,
            }),
            ("image", &[name, ref size @ .., order, kind]) => {
                let number =
                    |names: &[(&str, u32)], name| Some(names.iter().find(|n| n.0 == name)?.1);
                self.steps.push(Step::Image {
                    name: name.into(),
                    size: size.iter().map(|word| word.parse().ok()).collect::<Option<_>>()?,
                    format: (number(ORDERS, order)?, number(CHANNEL_TYPES, kind)?),
                    buffer: rest.split_once(" = ").map(|(_, buffer)| buffer.into()),
                });
            }
            ("run", _) => self.steps.push(parse_run(rest)?),
            ("expect", &[name]) => {
                let (_, shape) = buffers.iter().rfind(|buffer| buffer.0 == name)?;
                let bytes = if values == "reference" { None } else { Some(shape.parse(values)?) };
                let element = shape.element;
                self.steps.push(Step::Expect(Expectation { buffer: name.into(), element, bytes }));
            }
            _ => return None,
        }
        Some(())
    }
}

/// `name(a, int 5, local 64) global 8 2 local 4 1 offset 0 3`
fn parse_run(text: &str) -> Option<Step> {
    let (kernel, rest) = text.split_once('(')?;
    let (arguments, sizes) = rest.split_once(')')?;
    let arguments = arguments.split(',').map(|argument| match argument.trim().split_once(' ') {
        None => Some(Argument::Named(argument.trim().into())),
        Some(("local", bytes)) => bytes.parse().ok().map(Argument::Local),
        Some((element, values)) => {
            let length = values.split_whitespace().count();
            Values { element: Element::parse(element)?, length }.parse(values).map(Argument::Value)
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
    Some(Step::Run { kernel: kernel.into(), arguments: arguments.collect::<Option<_>>()?, range })
}
