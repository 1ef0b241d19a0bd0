//! Writes a random kernel as a case file, with only the declarations that it uses.

use super::program::{Declaration, Function, Home, Kind, Launch, Program, render_block, words};
use std::collections::HashSet;

/// What a helper takes after the kernel's parameters. These hide the variables of the same names.
const HELPER_PARAMETERS: &str = "uint v0, uint u0, Pointer p";
/// A sub-buffer may start at a multiple of this many words on any device.
const PART_ALIGNMENT: usize = 256;

impl Program {
    pub fn to_case(&self) -> String {
        let (kernel, helpers) = self.functions.split_last().expect("there is a kernel");
        // What each helper takes of the kernel's parameters and variables, and its text.
        let mut written: Vec<(String, String)> = Vec::new();
        for (index, helper) in helpers.iter().enumerate() {
            let body = self.body(helper, &written, true);
            let handed = self.used(&body, |home| matches!(home, Home::Parameter | Home::Passed));
            let parameters = handed.iter().map(|(_, it)| match it.home {
                Home::Passed => format!("{}, ", it.more),
                _ => format!("{}, ", it.text),
            });
            let parameters: String = parameters.collect();
            let names = parameters.split_terminator(", ").filter_map(|it| words(it).last());
            let head = format!("{} uint helper{index}", helper.attributes);
            let text = format!("\n{head}({parameters}{HELPER_PARAMETERS}) {{\n{body}}}\n");
            written.push((names.map(|name| format!("{name}, ")).collect(), text));
        }
        let body = self.body(kernel, &written, false);
        let parameters = self.used(&body, |home| home == Home::Parameter);
        let list: Vec<_> = parameters.iter().map(|(_, it)| it.text.as_str()).collect();
        let mut code = format!(
            "\n{}\nkernel void test({}) {{\n{body}}}\n",
            kernel.attributes,
            list.join(", ")
        );
        for (index, (_, text)) in written.iter().enumerate().rev() {
            if code.contains(&format!("helper{index}(")) {
                code.insert_str(0, text);
            }
        }
        let set_up: String = parameters.iter().map(|(_, it)| format!("{}\n", it.more)).collect();
        let definitions = self.used(&(set_up.clone() + &code), |home| home == Home::File);
        let top: String = definitions.iter().map(|(_, it)| format!("{}\n", it.text)).collect();
        let indices: Vec<_> = parameters.iter().map(|(index, _)| *index).collect();
        self.with_launches(&(top + &set_up), &indices) + &indent(&self.with_sizes(&code, 0))
    }

    /// The declarations in some homes that `code` mentions, itself or through them.
    fn used(&self, code: &str, is_wanted: impl Fn(Home) -> bool) -> Vec<(usize, &Declaration)> {
        let mut mentioned: HashSet<&str> = words(code).collect();
        let mut used = Vec::new();
        for (index, it) in self.declarations.iter().enumerate().rev() {
            if is_wanted(it.home) && it.names.iter().any(|name| mentioned.contains(name.as_str())) {
                mentioned.extend(words(&it.text).chain(words(&it.more)));
                used.push((index, it));
            }
        }
        used.reverse();
        used
    }

    /// A function's variables, its statements, and the hash of the variables that those mention.
    fn body(&self, function: &Function, helpers: &[(String, String)], is_helper: bool) -> String {
        let (ending, statements): (Vec<_>, Vec<_>) =
            function.body.iter().cloned().partition(|node| node.kind == Kind::Ending);
        let mut text = render_block(&statements);
        for (index, (handed, _)) in helpers.iter().enumerate() {
            let call = format!("helper{index}(");
            text = text.replace(&call, &format!("{call}{handed}"));
        }
        let is_own = |home| home == Home::Function || (home == Home::Passed && !is_helper);
        let reads = self.used(&text, is_own).into_iter().filter(|(_, it)| !it.read.is_empty());
        let hash: String = reads.map(|(_, it)| format!("h = h * 33 + {};\n", it.read)).collect();
        text += &(hash + &if is_helper { "return h;\n".into() } else { render_block(&ending) });
        let is_hidden = |it: &Declaration| {
            is_helper && words(HELPER_PARAMETERS).any(|name| name == it.names[0])
        };
        let variables = self.used(&text, is_own).into_iter().filter(|(_, it)| !is_hidden(it));
        variables.map(|(_, it)| format!("{}\n", it.text)).collect::<String>() + &text
    }

    /// The case's lines in their order, and then the rest of `top`.
    fn with_launches(&self, top: &str, parameters: &[usize]) -> String {
        let top = self.with_sizes(top, 0);
        let lines = top.lines().filter(|line| !line.is_empty());
        let (steps, code): (Vec<_>, Vec<_>) = lines.partition(|line| line.starts_with("//!"));
        let (expectations, set_up): (Vec<_>, Vec<_>) =
            steps.into_iter().partition(|line| line.starts_with("//! expect"));
        let mut lines = vec![
            format!("// The random kernel of seed {}: {}", self.seed, self.topics.0.join(" ")),
            format!("//! options {}", self.options),
        ];
        lines.extend(set_up.into_iter().map(String::from));
        for (number, Launch { shape, arguments }) in self.launches.iter().enumerate() {
            let arguments: Vec<_> = parameters.iter().map(|&it| arguments[it].as_str()).collect();
            let arguments = self.with_sizes(&arguments.join(", "), number);
            lines.push(format!("//! run test({arguments})\n//!   {}", shape.to_text()));
            if number + 1 == self.warm.min(self.launches.len()) {
                lines.push("//! warm".into());
            }
        }
        lines.extend(expectations.into_iter().map(String::from));
        indent(&format!("{}\n{}\n", lines.join("\n"), code.join("\n")))
    }

    /// Works out each `%{2 * ITEMS + 1}`, for the launch of this number.
    fn with_sizes(&self, text: &str, number: usize) -> String {
        let shapes = || self.launches.iter().map(|launch| &launch.shape);
        let shape = &self.launches[number].shape;
        let along = |sizes: &[usize], dimension: usize| sizes.get(dimension).copied().unwrap_or(1);
        let unit = if self.topics.has("aliased") { PART_ALIGNMENT } else { 1 };
        let factor = |name: &str| match name.trim() {
            "ITEMS" => shapes().map(|it| it.items().next_multiple_of(unit)).fold(1, usize::max),
            "GROUP" => shapes().map(|it| it.local.iter().product()).fold(1, usize::max),
            "SUB_GROUP" => self.sub_group,
            "WIDTH" => shape.global[0],
            "HEIGHT" => along(&shape.global, 1),
            "OFFSET" => shape.offset[0],
            "LOCAL0" => along(&shape.local, 0),
            "LOCAL1" => along(&shape.local, 1),
            "LOCAL2" => along(&shape.local, 2),
            number => number.parse().unwrap_or_else(|_| panic!("there is no size `{number}`")),
        };
        let mut pieces = text.split("%{");
        let first = pieces.next().unwrap_or_default().to_string();
        pieces.fold(first, |text, piece| {
            let (sum, rest) = piece.split_once('}').expect("a size is closed");
            let terms = sum.split('+').map(|term| term.split('*').map(factor).product::<usize>());
            format!("{text}{}{rest}", terms.sum::<usize>())
        })
    }
}

fn indent(text: &str) -> String {
    let mut depth = 0;
    let lines = text.lines().map(|line| {
        depth -= usize::from(line.starts_with('}'));
        let indented = format!("{}{line}\n", "    ".repeat(depth));
        depth += usize::from(line.ends_with('{'));
        indented
    });
    lines.collect()
}
