//! Seeded random kernels, whose results in each mode must be those of the reference.
//!
//! A kernel that fails is shrunk, and written as a case file.

mod generate;
mod grammar;
mod program;
mod render;
mod shape;
mod shrink;
mod words;

use crate::case::Case;
use crate::execute::Outcome;
use crate::modes::{Kind, Mode, every_mode, modes};
use crate::worker::{Worker, fault};
use grammar::{Grammar, Topics};
use program::Program;
use std::collections::BTreeMap;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::time::{Duration, Instant};
use std::{env, fs, thread};

const DEFAULT_SEEDS: Range<u64> = 0..500;
/// A kernel that takes longer counts as a hang. The slowest take a few seconds to build.
const PATIENCE: Duration = Duration::from_secs(60);
/// Shrinking stops after this long, with what it has.
const SHRINKING_TIME: Duration = Duration::from_secs(90);
const PROGRESS_INTERVAL: Duration = Duration::from_secs(10);

fn number(variable: &str) -> Option<usize> {
    let text = env::var(variable).ok()?;
    Some(text.parse().unwrap_or_else(|_| panic!("{variable} is `{text}`, and not a number")))
}

fn seeds() -> Range<u64> {
    let Ok(text) = env::var("SORREL_TEST_SEEDS") else { return DEFAULT_SEEDS };
    let bounds = text.split_once("..").and_then(|(a, b)| Some(a.parse().ok()?..b.parse().ok()?));
    bounds.expect("SORREL_TEST_SEEDS is a range, such as 0..1000")
}

/// The reference, and then the modes that are compared with it.
fn chosen_modes() -> Vec<Mode> {
    let name = env::var("SORREL_TEST_REFERENCE").unwrap_or("scalar".into());
    let reference = every_mode().into_iter().find(|mode| mode.name == name);
    let reference = reference.unwrap_or_else(|| panic!("there is no mode `{name}`"));
    let subjects = modes().into_iter().filter(|mode| mode.name != name);
    // Two threads show races, and make the driver's choice of groups the same on every machine.
    let all = [reference].into_iter().chain(subjects);
    all.map(|mode| mode.with("SORREL_CPU_THREADS", "2")).collect()
}

/// What all the devices can do, and whether one of them is a peer's.
fn platform(workers: &mut [Worker]) -> Topics {
    let mut common = workers[0].abilities();
    for worker in &mut *workers {
        let own = worker.abilities();
        common.retain(|name| own.contains(name));
    }
    if workers.iter().any(|worker| worker.mode.kind == Kind::Peer) {
        common.push(generate::PEER.into());
    }
    Topics(common)
}

#[derive(Default)]
struct Counts {
    seeds: usize,
    failed: usize,
    /// A device lacked what the kernel needs.
    skipped: usize,
    sequential: usize,
    warmed: usize,
    /// In this mode alone, without the reference.
    time: Duration,
}

impl Counts {
    fn add(&mut self, outcome: &Outcome, expected: &Outcome, failed: bool, time: Duration) {
        self.seeds += 1;
        self.time += time;
        self.failed += usize::from(failed);
        if let (Ok(results), Ok(expected)) = (outcome, expected) {
            self.skipped += usize::from(results.is_skipped() || expected.is_skipped());
            self.sequential += usize::from(results.sequential.iter().any(|it| it == "test"));
            self.warmed += usize::from(results.warmed);
        }
    }
}

struct Progress {
    seeds: Range<u64>,
    to_shrink: usize,
    failed: Vec<u64>,
    by_mode: BTreeMap<String, Counts>,
    /// The seeds that jobs have taken, and since when.
    running: BTreeMap<u64, Instant>,
}

/// What all the jobs share.
struct Campaign {
    grammar: Grammar,
    platform: Topics,
    /// How many of the modes each kernel runs in, apart from the reference.
    modes_each: usize,
    folder: PathBuf,
    progress: Mutex<Progress>,
}

/// The first line of a fault is its kind, which shrinking preserves.
fn disagreement(text: &str, outcome: &Outcome, expected: &Outcome) -> Option<String> {
    match expected {
        Ok(expected) => {
            fault(&Case::parse(text).expect("the reference read it"), outcome, expected)
        }
        Err(error) => Some(format!("in the reference, {error}")),
    }
}

impl Campaign {
    fn progress(&self) -> std::sync::MutexGuard<'_, Progress> {
        self.progress.lock().expect("no other job has panicked")
    }

    fn next_seed(&self) -> Option<u64> {
        let mut progress = self.progress();
        let seed = progress.seeds.next()?;
        progress.running.insert(seed, Instant::now());
        Some(seed)
    }

    /// Prints how far the jobs are now and then, until they are done.
    fn watch(&self, are_done: impl Fn() -> bool) {
        let (started, mut reported) = (Instant::now(), Instant::now());
        while !are_done() {
            thread::sleep(Duration::from_millis(50));
            if reported.elapsed() < PROGRESS_INTERVAL {
                continue;
            }
            reported = Instant::now();
            let Progress { seeds, failed, running, .. } = &*self.progress();
            let (seconds, failed) = (started.elapsed().as_secs(), failed.len());
            eprintln!("after {seconds} s, seeds {seeds:?} are left and {failed} have failed");
            for (seed, since) in running.iter().filter(|it| it.1.elapsed() > PROGRESS_INTERVAL) {
                eprintln!("seed {seed} has been running for {} s", since.elapsed().as_secs());
            }
        }
    }

    /// Takes seeds until none is left. The first worker is the reference.
    fn job(&self, mut workers: Vec<Worker>) {
        let (reference, subjects) = workers.split_first_mut().expect("there is a reference");
        assert!(!subjects.is_empty(), "SORREL_TEST_MODES leaves nothing to compare");
        while let Some(seed) = self.next_seed() {
            let program = generate::program(&self.grammar, &self.platform, seed);
            let text = program.to_case();
            let expected = reference.run(&text);
            // New kernels find more faults than one kernel in more modes does, so modes take turns.
            for turn in 0..self.modes_each.min(subjects.len()) {
                let subject = &mut subjects[(seed as usize + turn) % subjects.len()];
                let started = Instant::now();
                let outcome = subject.run(&text);
                let fault = disagreement(&text, &outcome, &expected);
                let mut progress = self.progress();
                progress.failed.extend(fault.as_ref().map(|_| seed));
                let counts = progress.by_mode.entry(subject.mode.name.clone()).or_default();
                counts.add(&outcome, &expected, fault.is_some(), started.elapsed());
                drop(progress);
                if let Some(fault) = fault {
                    self.record(program, fault, reference, subject);
                    break;
                }
            }
            self.progress().running.remove(&seed);
        }
    }

    fn record(
        &self,
        program: Program,
        mut fault: String,
        reference: &mut Worker,
        subject: &mut Worker,
    ) {
        let path = self.folder.join(format!("seed_{}.cl", program.seed));
        let name = subject.mode.name.clone();
        let write = |program: &Program| {
            let text = format!("// It fails in the mode `{name}`.\n{}", program.to_case());
            let written = fs::create_dir_all(&self.folder).and_then(|()| fs::write(&path, text));
            written.unwrap_or_else(|error| eprintln!("{}: {error}", path.display()));
        };
        write(&program);
        let shrinks = {
            let left = &mut self.progress().to_shrink;
            std::mem::replace(left, left.saturating_sub(1)) > 0
        };
        if shrinks {
            let patience = std::mem::replace(&mut subject.patience, Duration::from_secs(10));
            let started = Instant::now();
            write(&shrink::shrink(program, |smaller| {
                if started.elapsed() > SHRINKING_TIME {
                    return false;
                }
                let text = smaller.to_case();
                let new = disagreement(&text, &subject.run(&text), &reference.run(&text));
                let same = new.filter(|new| new.lines().next() == fault.lines().next());
                same.map(|new| fault = new).is_some()
            }));
            subject.patience = patience;
        }
        eprintln!("{}, {name}: {fault}", path.display());
    }
}

fn report(by_mode: &BTreeMap<String, Counts>) {
    eprintln!("\n{:20}   seeds  failed skipped  scalar  warmed ms each", "mode");
    for (name, &Counts { seeds, failed, skipped, sequential, warmed, time }) in by_mode {
        let each = time.as_millis() / seeds as u128;
        eprintln!("{name:20}{seeds:8}{failed:8}{skipped:8}{sequential:8}{warmed:8}{each:8}");
    }
}

#[test]
fn random_kernels_agree_with_the_reference() {
    let modes = chosen_modes();
    let worker = |mode| {
        let mut worker = Worker::new(mode);
        worker.patience = PATIENCE;
        worker
    };
    let cores = || thread::available_parallelism().map_or(1, usize::from);
    let mut jobs: Vec<Vec<Worker>> = (0..number("SORREL_TEST_JOBS").unwrap_or_else(cores).max(1))
        .map(|_| modes.iter().cloned().map(worker).collect())
        .collect();
    let in_target = || Path::new(env!("CARGO_TARGET_TMPDIR")).join("random");
    let campaign = Campaign {
        grammar: Grammar::load(),
        platform: platform(&mut jobs[0]),
        modes_each: number("SORREL_TEST_MODES_EACH").unwrap_or(1).max(1),
        folder: env::var_os("SORREL_TEST_FAILURES").map_or_else(in_target, PathBuf::from),
        progress: Mutex::new(Progress {
            seeds: seeds(),
            to_shrink: number("SORREL_TEST_SHRINK").unwrap_or(1),
            failed: Vec::new(),
            by_mode: BTreeMap::new(),
            running: BTreeMap::new(),
        }),
    };
    // A worker's process runs the test that is named like the thread that starts it.
    let name = thread::current().name().expect("a test's thread has its name").to_string();
    thread::scope(|scope| {
        let start = |workers| {
            let job = thread::Builder::new().name(name.clone());
            job.spawn_scoped(scope, || campaign.job(workers)).expect("a thread starts")
        };
        let threads: Vec<_> = jobs.into_iter().map(start).collect();
        campaign.watch(|| threads.iter().all(|it| it.is_finished()));
    });

    let Progress { failed, by_mode, .. } = &mut *campaign.progress();
    report(by_mode);
    failed.sort();
    failed.dedup();
    assert!(failed.is_empty(), "{} seeds failed: {failed:?}", failed.len());
    for mode in &modes {
        let Some(counts) = by_mode.get(&mode.name) else { continue };
        let idle = match mode.kind {
            Kind::Peer => continue,
            Kind::Vector => counts.skipped + counts.sequential,
            Kind::Background => counts.seeds - counts.warmed,
            _ => counts.skipped,
        };
        assert!(idle <= counts.seeds / 3 + 3, "{} missed its code in {idle} kernels", mode.name);
    }
}
