//! Seeded random kernels, whose vectorised results must be those of the scalar reference.
//!
//! A kernel that fails is shrunk, and written as a case file.

mod generate;
mod grammar;
mod program;
mod shrink;

use crate::case::Case;
use crate::modes::modes;
use crate::worker::{Outcome, Worker, fault};
use std::ops::Range;
use std::path::Path;
use std::time::Duration;
use std::{env, fs};

fn seeds() -> Range<u64> {
    let Ok(text) = env::var("SORREL_TEST_SEEDS") else { return 0..28 };
    let bounds = text.split_once("..").and_then(|(a, b)| Some(a.parse().ok()?..b.parse().ok()?));
    bounds.expect("SORREL_TEST_SEEDS is a range, such as 0..1000")
}

/// The first line of a fault is its kind, which shrinking preserves.
fn disagreement(reference: &mut Worker, outcome: &Outcome, text: &str) -> Option<String> {
    let case = Case::parse(text).unwrap();
    match reference.run(text) {
        Ok(expected) => fault(&case, outcome, &expected),
        Err(error) => Some(format!("in the reference, {error}")),
    }
}

#[test]
fn random_kernels_agree_with_the_scalar_reference() {
    let mut workers: Vec<_> = modes().into_iter().map(Worker::new).collect();
    let (reference, subjects) = workers.split_first_mut().unwrap();
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("random");
    let to_shrink = env::var("SORREL_TEST_SHRINK").map_or(1, |count| count.parse().unwrap());
    let (mut failed, mut sequential, mut in_vector_modes) = (Vec::new(), Vec::new(), 0);
    for seed in seeds() {
        // New kernels find more faults than one kernel in more modes does.
        let subject = &mut subjects[seed as usize % subjects.len()];
        let mut program = generate::program(seed);
        let text = program.to_case();
        let outcome = subject.run(&text);
        if let (Ok(results), true) = (&outcome, subject.mode.is_vector()) {
            in_vector_modes += 1;
            sequential.extend(results.sequential.first().map(|_| seed));
        }
        let Some(mut fault) = disagreement(reference, &outcome, &text) else {
            continue;
        };
        if failed.len() < to_shrink {
            let patience = std::mem::replace(&mut subject.patience, Duration::from_secs(10));
            program = shrink::shrink(program, |smaller| {
                let text = smaller.to_case();
                let new = disagreement(reference, &subject.run(&text), &text);
                let same = new.filter(|new| new.lines().next() == fault.lines().next());
                same.map(|new| fault = new).is_some()
            });
            subject.patience = patience;
        }
        let path = folder.join(format!("seed_{seed}.cl"));
        fs::create_dir_all(&folder).unwrap();
        fs::write(&path, program.to_case()).unwrap();
        eprintln!("{}, {}: {fault}", path.display(), subject.mode.name);
        failed.push(seed);
    }
    assert!(failed.is_empty(), "these seeds failed: {failed:?}");
    eprintln!(
        "of {in_vector_modes} kernels in vector modes, these were not vectorised: {sequential:?}"
    );
    assert!(
        sequential.len() <= in_vector_modes / 4 + 1,
        "the reference is being compared with itself"
    );
}
