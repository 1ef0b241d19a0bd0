//! Runs a checked workload while things go wrong around it. Each outcome must be the right result,
//! or an error with a sentence, and the driver must work again once the faults have stopped.
//!
//! An *episode* is one process with one seed. `episode.rs` is what it does, and `interceptor.rs`
//! makes its system calls fail from outside. `docs/testing.md` lists the variables.

mod episode;
mod interceptor;
mod workload;

use sorrel_tests::{Child, tree};
use std::collections::BTreeMap;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering};
use std::thread;

const SEED: &str = "SORREL_TEST_FAULT_SEED";

/// How often each kind of fault and each kind of outcome came about.
#[derive(Debug, Default)]
struct Tally(BTreeMap<String, u64>);

impl Tally {
    fn add(&mut self, name: &str, count: u64) {
        *self.0.entry(name.into()).or_default() += count;
    }

    fn faults(&self) -> u64 {
        self.0.iter().filter(|(name, _)| name.starts_with("fault")).map(|(_, count)| count).sum()
    }

    fn print(&self) {
        self.0.iter().for_each(|(name, count)| println!("{name}: {count}"));
    }

    fn add_printed(&mut self, text: &str) {
        for (name, count) in text.lines().filter_map(|line| line.rsplit_once(": ")) {
            self.add(name, count.parse().unwrap_or(0));
        }
    }
}

fn number(variable: &str) -> Option<u64> {
    Some(std::env::var(variable).ok()?.parse().expect("the variable holds a number"))
}

/// Runs on a thread of its own, since the interceptor stays with the thread that it was put on.
fn run_episode(seed: u64) -> Result<Tally, String> {
    let mut random = fastrand::Rng::with_seed(seed);
    let profile = tree().cache.with_file_name(format!("profile-{seed}"));
    let mut child = Child::new()
        .env(SEED, seed.to_string())
        // Only the first arena grows by `brk`, which never fails here.
        .env("MALLOC_ARENA_MAX", "1")
        .env("SORREL_DEVICES", "cpu")
        .env("SORREL_TEST_DEVICE", "cpu")
        .env("SORREL_CACHE_SIZE", "1")
        .env("SORREL_CPU_THREADS", random.u32(1..=4).to_string())
        .env("SORREL_SPECIALISE", if random.u8(..8) == 0 { "always" } else { "background" });
    if random.u8(..3) == 0 {
        child = child.env("SORREL_PROFILE", &profile);
    }
    let (output, mut tally) = interceptor::around(seed, || child.output(|| ()));
    let _ = std::fs::remove_file(profile);
    if !output.status.success() {
        return Err(format!("{SEED}={seed} ended with {}\n{}", output.status, output.stderr));
    }
    tally.add_printed(&output.stdout);
    Ok(tally)
}

#[test]
fn every_outcome_is_a_right_result_or_an_error_with_a_sentence() {
    let first_seed = number(SEED).unwrap_or(0);
    if !Child::is_parent() {
        Child::new().run(|| episode::run(first_seed).print());
    }
    let wanted = number("SORREL_TEST_FAULTS").unwrap_or(300);
    let name = thread::current().name().expect("a test's thread has its name").to_owned();
    let (next_seed, results) = (AtomicU64::new(first_seed), Mutex::new((Tally::default(), vec![])));
    let is_wanted = || {
        let (tally, failures) = &*results.lock().unwrap();
        tally.faults() < wanted && failures.len() < 5
    };
    let work = || {
        while is_wanted() {
            let seed = next_seed.fetch_add(1, Ordering::Relaxed);
            let episode =
                thread::Builder::new().name(name.clone()).spawn(move || run_episode(seed));
            let result = episode.unwrap().join().unwrap();
            let (tally, failures) = &mut *results.lock().unwrap();
            match result {
                Ok(own) => own.0.iter().for_each(|(name, &count)| tally.add(name, count)),
                Err(failure) => failures.push(failure),
            }
        }
    };
    tree();
    let cores = thread::available_parallelism().map_or(1, usize::from);
    thread::scope(|scope| (0..cores).for_each(|_| _ = scope.spawn(work)));
    let (tally, failures) = results.into_inner().unwrap();
    tally.print();
    println!("{} faults in {} episodes", tally.faults(), next_seed.into_inner() - first_seed);
    assert!(failures.is_empty(), "{}", failures.join("\n"));
    assert!(tally.0[episode::RIGHT] > 0 && tally.0[episode::REFUSED] > 0);
}
