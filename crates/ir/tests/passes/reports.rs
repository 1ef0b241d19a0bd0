//! What the analyses find, as text for file tests.

use crate::pipeline::Subject;
use crate::table::{Pass, pass};
use sorrel_interpreter::LAUNCH_LAYOUT;
use sorrel_ir::analysis::{Divergence, Extent, Seeds, Tile};
use sorrel_ir::{Facts, Function, Lowered, Target, Type, Value, lower_kernel, passes, verify};

pub fn report(name: &str, subject: Subject) -> String {
    match name {
        "shapes" => shapes(subject),
        "sharing" => sharing(subject),
        "rows" => rows(subject),
        "decisions" => decisions(subject),
        _ => after_pass(pass(name), subject),
    }
}

/// For an input that cannot be run.
fn after_pass(last: &Pass, mut subject: Subject) -> String {
    last.needs.iter().map(|name| pass(name)).chain([last]).for_each(|it| (it.run)(&mut subject));
    subject.listing()
}

/// The function's text, with a note beside each instruction that has a result.
fn annotated(function: &Function, note: impl Fn(Value) -> String) -> String {
    let mut values = function.insts().filter(|&value| function[value].ty != Type::VOID);
    let line = |line: &str| match (line.contains(" = ") && !line.contains("void"))
        .then(|| values.next())
        .flatten()
    {
        Some(value) => format!("{line:44} ; {}\n", note(value)),
        None => format!("{line}\n"),
    };
    function.to_string().lines().map(line).collect()
}

/// How each value differs between the lanes of a vector.
fn shapes(mut subject: Subject) -> String {
    let mut kernel = subject.kernel().clone();
    passes::normalise(&mut kernel);
    let divergence = subject.divergence(&kernel);
    annotated(&kernel, |value| format!("{:?}", divergence.lanes(value)))
}

/// Which values differ between the two rows of a tile.
fn rows(mut subject: Subject) -> String {
    let extent = Extent::Tile(Tile { rows: 2, ..Tile::single(8, 0) });
    passes::normalise(subject.kernel());
    let tile = Divergence::new(subject.kernel(), &Seeds { extent, ..Seeds::group(false) });
    annotated(subject.kernel(), |value| {
        if tile.shapes[value].per_row { "each row" } else { "all rows" }.into()
    })
}

/// Which values the whole work-group shares.
fn sharing(mut subject: Subject) -> String {
    let seeds = Seeds::group(subject.facts.disjoint);
    passes::normalise(subject.kernel());
    let group = Divergence::new(subject.kernel(), &seeds);
    annotated(subject.kernel(), |value| {
        if group.shapes[value].is_shared() { "shared" } else { "own" }.into()
    })
}

/// What the whole pipeline decides for a kernel on AVX-512.
fn decisions(Subject { program, facts }: Subject) -> String {
    let facts = Facts { always_simd: false, ..facts };
    match lower_kernel(
        program.functions,
        program.regions[0].code,
        Target::AVX512,
        facts,
        &LAUNCH_LAYOUT,
    ) {
        Ok(Lowered { entry, step, free_tiling, assumes_small, remarks, .. }) => {
            verify(&entry).unwrap();
            let head = format!("step {step:?}, free tiling {free_tiling}, small {assumes_small}\n");
            remarks.iter().fold(head, |out, remark| out + &remark.text + "\n")
        }
        Err(refusal) => format!("refused: {}\n", refusal.text),
    }
}
