//! Seeded random kernels, from the rules in `grammar.txt`.

use crate::nesting::flatten;
use crate::pipeline::{Reference, Subject, TARGETS};
use crate::table::PASSES;
use fastrand::Rng;
use sorrel_interpreter::Launch;
use sorrel_ir::parse_functions;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

/// Enough for every pass to fire several times.
const DEFAULT_SEEDS: Range<u64> = 0..150;
/// How deeply a rule may nest within itself.
const NESTING: usize = 2;
const SIZES: &[&str] = &[
    "global 32 local 16",
    "global 29 local 20",
    "global 48 local 48 offset 3",
    "global 12 local 2",
    "global 16 4 local 16 2",
    "global 10 4 local 5 4 offset 7 1",
    "global 11 3 local 8 2",
];
const ARGUMENTS: &str = "arguments buffer:8192 buffer:8192 buffer:8192 buffer:256 3 0";

struct Generator {
    rng: Rng,
    /// The alternatives that this kernel may use. Leaving half of them out makes kernels that lack
    /// a feature as well as kernels that are full of it.
    rules: BTreeMap<&'static str, Vec<&'static str>>,
    open: Vec<&'static str>,
    names: u32,
}

impl Generator {
    fn new(mut rng: Rng) -> Self {
        let rule = |text: &'static str| {
            let mut alternatives = text.split('|').map(str::trim);
            let (name, first) = (alternatives.next().unwrap(), alternatives.next());
            let name = name.split_whitespace().next().unwrap();
            (name, first.into_iter().chain(alternatives.filter(|_| rng.bool())).collect())
        };
        let rules = include_str!("grammar.txt").split("\nrule ").skip(1).map(rule).collect();
        Self { rng, rules, open: Vec::new(), names: 0 }
    }

    fn expand(&mut self, name: &'static str) -> String {
        let is_deep = self.open.iter().filter(|&&open| open == name).count() >= NESTING;
        let alternatives =
            self.rules.get(name).unwrap_or_else(|| panic!("no rule is called `{name}`"));
        let template = alternatives[if is_deep { 0 } else { self.rng.usize(..alternatives.len()) }];
        self.names += 1;
        let (value, block) = (format!("v{}_", self.names), format!("b{}", self.names));
        self.open.push(name);
        let piece = |(index, piece): (usize, &'static str)| match index % 2 {
            0 => piece.replace('%', &value).replace('^', &block),
            _ => self.expand(piece),
        };
        let text = template.split(['<', '>']).enumerate().map(piece).collect();
        self.open.pop();
        text
    }
}

/// The text of a seed's kernel and its helpers.
pub fn kernel(seed: u64) -> String {
    flatten(&Generator::new(Rng::with_seed(seed)).expand("module"))
}

/// Returns the passes that fired.
fn check(seed: u64) -> Result<Vec<&'static str>, String> {
    let (text, mut rng) = (kernel(seed), Rng::with_seed(!seed));
    let launch_text = format!("{} {ARGUMENTS}", rng.choice(SIZES).unwrap());
    let launch: Launch = launch_text.parse().unwrap();
    let mut facts = vec!["small", "disjoint", "thorough", "sizes", "generic"];
    facts.retain(|&fact| match fact {
        "generic" => rng.u8(..4) == 0,
        "sizes" => launch.has_uniform_groups() && rng.bool(),
        _ => rng.u8(..4) > 0,
    });
    let (facts, target) = (facts.join(" "), rng.choice(TARGETS).unwrap());
    let run = || {
        let functions = parse_functions(&text).map_err(|fault| fault.to_string())?;
        let subject = Subject::new(functions, &launch, &facts);
        let reference = Reference::new(&subject, &launch)?;
        let fired = reference.apply_all(subject.clone())?;
        reference.lower(subject, target).map(|()| fired)
    };
    run().map_err(|fault: String| {
        format!("seed {seed}: {fault}\nas a case:\nlaunch {launch_text}\nfacts {facts}\n{text}")
    })
}

#[test]
fn random_kernels_keep_their_results_through_each_pass_and_lowering() {
    let seeds = std::env::var("SORREL_TEST_IR_SEEDS").map_or(DEFAULT_SEEDS, |text| {
        let (start, end) = text.split_once("..").expect("seeds are given as in `0..500`");
        start.parse().unwrap()..end.parse().unwrap()
    });
    let (mut fired, mut failures) = (BTreeSet::new(), Vec::new());
    for seed in seeds.clone() {
        match check(seed) {
            Ok(passes) => fired.extend(passes),
            Err(fault) => failures.push(fault),
        }
    }
    let summaries: Vec<&str> = failures.iter().filter_map(|fault| fault.lines().next()).collect();
    assert!(failures.is_empty(), "{}\n{}", failures[0], summaries.join("\n"));
    for pass in PASSES.iter().filter(|_| seeds == DEFAULT_SEEDS) {
        assert!(fired.contains(pass.name), "no rule of the grammar reaches `{}`", pass.name);
    }
}
