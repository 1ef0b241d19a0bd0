//! Makes the choices of words in a template.
//!
//! `$(a b c)` is one of the words, `$(a b;c d)` one of the phrases, and `$(1..9)` one of the numbers.
//! `$<T a b c>` is such a choice too, which a later `$<T>` repeats.

use fastrand::Rng;
use std::collections::HashMap;

/// The choices that were given a name.
#[derive(Clone, Default)]
pub struct Words(HashMap<String, String>);

impl Words {
    pub fn fill(&mut self, template: &str, random: &mut Rng) -> String {
        let (mut text, mut rest) = (String::new(), template);
        while let Some(start) = ["$(", "$<"].iter().filter_map(|open| rest.find(open)).min() {
            let is_named = rest[start..].starts_with("$<");
            let (inside, after) = rest[start + 2..]
                .split_once(if is_named { '>' } else { ')' })
                .unwrap_or_else(|| panic!("a choice is not closed in `{template}`"));
            text += &rest[..start];
            match inside.split_once(' ') {
                _ if !is_named => text += &choose(inside, random),
                Some((name, choices)) => {
                    let word = choose(choices, random);
                    text += &word;
                    self.0.insert(name.into(), word);
                }
                None => text += &self.0[inside],
            }
            rest = after;
        }
        text + rest
    }
}

fn choose(choices: &str, random: &mut Rng) -> String {
    let bounds =
        choices.split_once("..").and_then(|(a, b)| Some(a.parse::<i64>().ok()?..b.parse().ok()?));
    if let Some(bounds) = bounds {
        return random.i64(bounds).to_string();
    }
    let choices: Vec<_> = choices.split(if choices.contains(';') { ';' } else { ' ' }).collect();
    choices[random.usize(..choices.len())].into()
}
