//! Runs the cases in `files/`. Each `.ir` file is named after a pass or a report, and its output must
//! be that of the `.expected` file beside it. `UPDATE_EXPECT=1` writes those anew.

use crate::nesting::flatten;
use crate::pipeline::{Reference, Subject, TARGETS};
use crate::reports::report;
use crate::table::{PASSES, pass};
use expect_test::expect_file;
use sorrel_interpreter::Launch;
use sorrel_ir::parse_functions;
use std::fs;
use std::path::{Path, PathBuf};

const DEFAULT_LAUNCH: &str = "global 32 local 16 arguments buffer buffer buffer 5";
const DEFAULT_FACTS: &str = "small";

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    /// The pass must change the kernel.
    Fires,
    /// The pass must leave the kernel as it is.
    Declines,
    /// The kernel is not run. The output is that of the pass or the report.
    Shows,
}

struct Case {
    kind: Kind,
    title: String,
    launch: Launch,
    subject: Subject,
}

fn files_in(folder: &str, extension: &str) -> Vec<PathBuf> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join(folder);
    let paths = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    paths.filter(|path| path.extension().is_some_and(|it| it == extension)).collect()
}

fn stem(path: &Path) -> &str {
    path.file_stem().unwrap().to_str().unwrap()
}

fn read_cases(path: &Path) -> Vec<Case> {
    let text = format!("\n{}", fs::read_to_string(path).unwrap());
    let read_case = |text: &str| {
        let (title, rest) = text.split_once('\n').unwrap();
        let (settings, functions) = rest.split_at(rest.find("function ").unwrap());
        let setting = |name: &str, default| {
            settings.lines().find_map(|line| line.strip_prefix(name)).unwrap_or(default)
        };
        let kind = match title.split(':').next() {
            Some("fires") => Kind::Fires,
            Some("declines") => Kind::Declines,
            Some("shows") => Kind::Shows,
            _ => panic!("{}: `{title}` starts with no kind of case", path.display()),
        };
        let launch: Launch = setting("launch", DEFAULT_LAUNCH).parse().unwrap();
        let functions = parse_functions(&flatten(functions))
            .unwrap_or_else(|fault| panic!("{}: {title}: {fault}", path.display()));
        let subject = Subject::new(functions, &launch, setting("facts", DEFAULT_FACTS));
        Case { kind, title: title.trim().into(), launch, subject }
    };
    text.split("\ntest ").skip(1).map(read_case).collect()
}

/// Every case of every file, with the file's name.
fn all_cases() -> Vec<(String, Case)> {
    let named =
        |path: PathBuf| read_cases(&path).into_iter().map(move |case| (stem(&path).into(), case));
    files_in("tests/passes/files", "ir").into_iter().flat_map(named).collect()
}

fn output(name: &str, Case { kind, launch, mut subject, .. }: Case) -> Result<String, String> {
    if kind == Kind::Shows {
        return Ok(report(name, subject));
    }
    let reference = Reference::new(&subject, &launch)?;
    for earlier in pass(name).needs {
        reference.apply(earlier, &mut subject)?;
    }
    match (reference.apply(name, &mut subject)?, kind) {
        (true, Kind::Fires) => Ok(subject.listing()),
        (false, Kind::Declines) => Ok(String::new()),
        (true, _) => Err(format!("it fires, and gives\n{}", subject.listing())),
        (false, _) => Err(format!("it does not fire on\n{}", subject.listing())),
    }
}

#[test]
fn passes_keep_the_results_and_give_their_expected_output() {
    let mut failures = Vec::new();
    for path in files_in("tests/passes/files", "ir") {
        let (mut text, known) = (String::new(), failures.len());
        for case in read_cases(&path) {
            let title = case.title.clone();
            match output(stem(&path), case) {
                Ok(output) => text += &format!("test {title}\n{output}\n"),
                Err(fault) => failures.push(format!("{}: {title}: {fault}", stem(&path))),
            }
        }
        if failures.len() == known {
            expect_file![path.with_extension("expected")]
                .assert_eq(&format!("{}\n", text.trim_end()));
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

#[test]
fn every_case_keeps_its_results_through_all_passes_and_lowering() {
    let check = |Case { launch, subject, .. }: &Case| {
        let reference = Reference::new(subject, launch)?;
        reference.apply_all(subject.clone())?;
        TARGETS.into_iter().try_for_each(|target| reference.lower(subject.clone(), target))
    };
    let failures: Vec<String> = (all_cases().iter().filter(|(_, case)| case.kind != Kind::Shows))
        .filter_map(|(name, case)| Some(format!("{name}: {}: {}", case.title, check(case).err()?)))
        .collect();
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

#[test]
fn every_pass_has_a_case_in_which_it_fires_and_one_in_which_it_declines() {
    let cases = all_cases();
    for pass in PASSES {
        let has = |kind| cases.iter().any(|(name, case)| name == pass.name && case.kind == kind);
        assert!(has(Kind::Fires), "`{}` has no case in which it fires", pass.name);
        assert!(has(Kind::Declines), "`{}` has no case in which it declines", pass.name);
    }
}

#[test]
fn every_module_of_passes_is_in_the_table() {
    for path in files_in("src/passes", "rs").iter().filter(|path| stem(path) != "mod") {
        let is_listed = PASSES.iter().any(|pass| pass.modules.contains(&stem(path)));
        assert!(is_listed, "no pass in table.rs names {}", path.display());
    }
}
