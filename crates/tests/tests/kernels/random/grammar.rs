//! Reads the templates that random kernels are made of, from the files in `grammar/`.
//!
//! Any choice from them is defined and free of races. `docs/testing.md` describes their form.

use std::path::Path;
use std::{env, fs};

macro_rules! files {
    ($($name:literal),*) => { [$(($name, include_str!(concat!("grammar/", $name)))),*] };
}

/// A declaration comes after those that it uses, so the order matters.
const FILES: [(&str, &str); 11] = files![
    "topics.txt",
    "state.txt",
    "values.txt",
    "statements.txt",
    "memory.txt",
    "loops.txt",
    "groups.txt",
    "features.txt",
    "types.txt",
    "algorithms.txt",
    "hazards.txt"
];

pub struct Grammar {
    sections: Vec<Section>,
}

/// `[KIND: CONDITION...]` and the templates below it.
pub struct Section {
    pub kind: String,
    conditions: String,
    pub templates: Vec<String>,
}

/// What one kernel is about, and where it runs.
#[derive(Clone, Debug, Default)]
pub struct Topics(pub Vec<String>);

impl Topics {
    pub fn has(&self, topic: &str) -> bool {
        self.0.iter().any(|own| own == topic)
    }

    /// Each condition is a topic, or `!` and one that must be absent.
    pub fn meet(&self, conditions: &str) -> bool {
        conditions.split_whitespace().all(|condition| match condition.strip_prefix('!') {
            Some(topic) => !self.has(topic),
            None => self.has(condition),
        })
    }
}

impl Grammar {
    /// The files that were compiled in, or those in the folder `SORREL_TEST_GRAMMAR`.
    pub fn load() -> Self {
        let mut grammar = Self { sections: Vec::new() };
        for (name, text) in FILES {
            match env::var_os("SORREL_TEST_GRAMMAR").map(|folder| Path::new(&folder).join(name)) {
                Some(path) => grammar.read(
                    &fs::read_to_string(&path)
                        .unwrap_or_else(|error| panic!("{}: {error}", path.display())),
                ),
                None => grammar.read(text),
            }
        }
        grammar
    }

    fn read(&mut self, text: &str) {
        for line in text.lines().filter(|line| !line.is_empty() && !line.starts_with('#')) {
            if let Some(header) = line.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')) {
                let (kind, conditions) = header.split_once(':').unwrap_or((header, ""));
                let (kind, conditions) = (kind.into(), conditions.into());
                self.sections.push(Section { kind, conditions, templates: Vec::new() });
                continue;
            }
            let section = self.sections.last_mut().expect("a file starts with a section");
            match section.templates.last_mut().filter(|_| line.starts_with(' ')) {
                Some(template) => *template += &format!("\n{}", line.trim_start()),
                None => section.templates.push(line.into()),
            }
        }
    }

    pub fn sections<'a>(&'a self, topics: &Topics) -> Vec<&'a Section> {
        self.sections.iter().filter(|section| topics.meet(&section.conditions)).collect()
    }

    /// Each topic's name, its chance in percent, and the conditions under which it has that chance.
    pub fn topics(&self) -> impl Iterator<Item = (&str, f64, &str)> {
        let sections = self.sections.iter().filter(|section| section.kind == "topics");
        sections.flat_map(|section| &section.templates).map(|line| {
            let (name, rest) = line.split_once(' ').expect("a topic has a chance");
            let (chance, conditions) = rest.split_once(' ').unwrap_or((rest, ""));
            (name, chance.parse().expect("a chance is a number"), conditions)
        })
    }
}

/// A misspelt topic or kind would silently switch a section off.
#[test]
fn each_section_of_the_grammar_can_be_chosen() {
    use super::generate::{COMMON_SUB_GROUPS, KINDS, PEER};
    let grammar = Grammar::load();
    let mut known = vec![PEER, COMMON_SUB_GROUPS];
    known.extend(grammar.topics().map(|topic| topic.0));
    known.extend(crate::abilities::OTHERS.map(|ability| ability.0));
    known.extend(sorrel_protocol::features::Features::ALL.iter().map(|feature| feature.name));
    let of_sections = grammar.sections.iter().map(|section| section.conditions.as_str());
    for conditions in of_sections.chain(grammar.topics().map(|topic| topic.2)) {
        for topic in conditions.split_whitespace().map(|word| word.trim_start_matches('!')) {
            assert!(known.contains(&topic), "there is no topic `{topic}`");
        }
    }
    for Section { kind, templates, .. } in &grammar.sections {
        assert!(KINDS.contains(&kind.as_str()), "there is no kind `{kind}`");
        assert!(!templates.is_empty(), "a section of `{kind}` is empty");
    }
}
