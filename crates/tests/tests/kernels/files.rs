//! Runs the case files under `cases/` in every mode.

use crate::case::Case;
use crate::modes::{Kind, modes};
use crate::worker::{Worker, fault};
use std::path::{Path, PathBuf};
use std::{env, fs};

/// The `.cl` files in a folder and below it, or the one file.
pub fn case_files(path: &Path) -> Vec<PathBuf> {
    let Ok(entries) = fs::read_dir(path) else { return vec![path.into()] };
    let mut files: Vec<_> = entries.flat_map(|entry| case_files(&entry.unwrap().path())).collect();
    files.retain(|file| file.extension().is_some_and(|extension| extension == "cl"));
    files.sort();
    files
}

pub fn cases_folder() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/kernels/cases")
}

#[test]
fn cases_give_their_expected_values_in_every_mode() {
    let mut workers: Vec<_> = modes().into_iter().map(Worker::new).collect();
    // Default code is nearly always that of a vector mode, so one level of it is enough here.
    let mut defaults = 0;
    workers.retain(|worker| {
        defaults += usize::from(worker.mode.kind == Kind::Default);
        worker.mode.kind != Kind::Default || defaults == 1
    });
    let root = env::var_os("SORREL_TEST_CASES").map_or_else(cases_folder, PathBuf::from);
    let mut faults = Vec::new();
    for path in case_files(&root) {
        let text = fs::read_to_string(&path).unwrap();
        let case = Case::parse(&text).unwrap_or_else(|error| panic!("{}: {error}", path.display()));
        let mut reference = None;
        for worker in &mut workers {
            let kind = worker.mode.kind;
            if kind == Kind::Background && case.warm.is_none() {
                continue;
            }
            let outcome = &worker.run(&text);
            let reference = reference.get_or_insert_with(|| outcome.clone().unwrap_or_default());
            // A small machine may well lack the memory for a sparse buffer.
            let skipped = outcome.as_ref().is_ok_and(|results| results.is_skipped());
            if kind == Kind::Scalar && skipped && !case.needs.is_empty() {
                let (path, needs) = (path.display(), &case.needs);
                faults.push(format!("{path}: the CPU device lacks one of {needs:?}"));
            }
            let mut sequential = outcome.iter().flat_map(|results| &results.sequential);
            let unexpected =
                sequential.find(|name| kind == Kind::Vector && !case.sequential.contains(name));
            let unvectorised = unexpected.map(|name| format!("`{name}` is not vectorised"));
            if let Some(fault) = fault(&case, outcome, reference).or(unvectorised) {
                faults.push(format!("{}, {}: {fault}", path.display(), worker.mode.name));
            }
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}
