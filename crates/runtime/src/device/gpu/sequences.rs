//! Notices launches that come in the same order again and again, so that a GPU gets them as one.
//!
//! A *run* is a few launches in quick succession, with nothing else between them. One that has been
//! seen often becomes a *sequence*. From then on, launches that follow a sequence from its start are
//! held back, and its last launch sends them all off together:
//!
//! ```text
//! a b c, wait, a b c, wait, ...        each is launched at once
//! a b c, wait                          a and b are held, and c replays all three
//! a b x                                a and b are held, and x launches them one by one
//! ```
//!
//! A wrong guess only delays launches, until the stream's next call. Their order never changes.

use crate::Result;
use crate::tuning::{
    LATE_MISS_PENALTY, LONGEST_RUN, MAX_CONFIDENCE, MAX_COUNTED_RUNS, MAX_SEQUENCES,
    PAUSE_IN_LAUNCHES, QUICK_GAP_IN_LAUNCHES, SHORTEST_RUN, SIGHTINGS,
};
use std::collections::HashMap;
use std::hash::Hash;

/// What a back end does with the launches of one stream.
pub trait Launcher {
    type Launch;
    /// What two launches must share for one to take the other's place in a replay.
    type Shape: Copy + Eq + Hash;
    /// What the back end keeps for a sequence.
    type Replay: Default;

    fn shape(launch: &Self::Launch) -> Self::Shape;

    fn nanoseconds(&self) -> u64 {
        sorrel_sys::clock::now()
    }

    fn launch(&mut self, launch: &Self::Launch) -> Result<()>;

    /// Starts launches that were held back, whose enqueues have succeeded. With a `replay`, they are
    /// the whole of its sequence.
    fn start_held(&mut self, held: &[Self::Launch], replay: Option<&mut Self::Replay>);
}

pub struct Sequences<L: Launcher> {
    known: Vec<Sequence<L>>,
    /// How often each run that is not a sequence has been seen.
    sightings: HashMap<Vec<L::Shape>, u32>,
    run: Vec<L::Shape>,
    /// All of the run, or none of it.
    held: Vec<L::Launch>,
    /// The nanoseconds that the application has taken between the run's launches.
    gaps: u64,
    /// The nanoseconds before the run's first launch, in which it may have waited for the GPU.
    lull: u64,
    /// When the latest launch returned to the application.
    last_return: u64,
    /// The least time that a launch has taken in the driver.
    launch_cost: u64,
}

struct Sequence<L: Launcher> {
    shapes: Vec<L::Shape>,
    replay: L::Replay,
    /// Rises with each replay and falls with each wrong guess. At zero the sequence is forgotten.
    confidence: u32,
}

impl<L: Launcher> Default for Sequences<L> {
    fn default() -> Self {
        Self {
            known: Vec::new(),
            sightings: HashMap::new(),
            run: Vec::new(),
            held: Vec::new(),
            gaps: 0,
            lull: 0,
            last_return: 0,
            launch_cost: u64::MAX,
        }
    }
}

impl<L: Launcher> Sequences<L> {
    pub fn is_holding(&self) -> bool {
        !self.held.is_empty()
    }

    /// Starts a launch, now or with later ones. An error is this launch's own.
    pub fn add(&mut self, launcher: &mut L, launch: L::Launch) -> Result<()> {
        let (shape, gap) = (L::shape(&launch), self.gap(launcher));
        if self.is_pause(gap) {
            self.end_run(launcher);
        } else if self.is_holding() && !self.expects(&self.run, Some(shape)) {
            self.release(launcher);
        }
        if !self.is_holding() && self.starts_run(shape) {
            self.count_run();
        }
        (self.gaps, self.lull) =
            if self.run.is_empty() { (0, gap) } else { (self.gaps + gap, self.lull) };
        self.run.push(shape);
        if self.is_holding() || self.expects(&[], Some(shape)) {
            self.held.push(launch);
            if !self.expects(&self.run, None) {
                self.release(launcher);
            }
            self.last_return = launcher.nanoseconds();
        } else {
            let started = launcher.nanoseconds();
            launcher.launch(&launch).inspect_err(|_| self.run.clear())?;
            self.last_return = launcher.nanoseconds();
            self.launch_cost = self.launch_cost.min(self.last_return - started);
        }
        Ok(())
    }

    /// Starts what is held. Call it before the stream gets anything but a launch through `add`.
    pub fn end_run(&mut self, launcher: &mut L) {
        if self.is_holding() {
            self.release(launcher);
        }
        self.count_run();
    }

    fn starts_run(&self, shape: L::Shape) -> bool {
        self.run.len() >= LONGEST_RUN || self.expects(&[], Some(shape))
    }

    fn gap(&self, launcher: &L) -> u64 {
        launcher.nanoseconds().saturating_sub(self.last_return)
    }

    fn is_pause(&self, gap: u64) -> bool {
        gap > self.launch_cost.saturating_mul(PAUSE_IN_LAUNCHES)
    }

    /// Whether a sequence has these shapes and then `next`, or with none, then anything.
    fn expects(&self, shapes: &[L::Shape], next: Option<L::Shape>) -> bool {
        self.known.iter().any(|it| {
            it.shapes.get(shapes.len()).is_some_and(|own| next.is_none_or(|next| next == *own))
                && it.shapes.starts_with(shapes)
        })
    }

    /// Replays the longest sequence that the held launches start with. The rest remain as the run.
    fn release(&mut self, launcher: &mut L) {
        let penalty = if self.is_pause(self.gap(launcher)) { LATE_MISS_PENALTY } else { 1 };
        let Self { known, run, held, .. } = self;
        known.retain_mut(|it| {
            if it.shapes.len() > run.len() && it.shapes.starts_with(run) {
                it.confidence = it.confidence.saturating_sub(penalty);
            }
            it.confidence > 0
        });
        let whole = known.iter_mut().filter(|it| run.starts_with(&it.shapes));
        let replayed = whole.max_by_key(|it| it.shapes.len()).map_or(0, |it| {
            it.confidence = (it.confidence + 1).min(MAX_CONFIDENCE);
            launcher.start_held(&held[..it.shapes.len()], Some(&mut it.replay));
            it.shapes.len()
        });
        if replayed < held.len() {
            launcher.start_held(&held[replayed..], None);
        }
        held.clear();
        run.drain(..replayed);
    }

    /// Counts a run that has been launched one by one, and begins the next.
    fn count_run(&mut self) {
        // Holding launches back for a slow application, or in front of long kernels, would only
        // leave the GPU idle.
        let allowed = QUICK_GAP_IN_LAUNCHES * self.run.len() as u64;
        let is_quick = self.gaps <= self.launch_cost.saturating_mul(allowed)
            && self.lull <= self.launch_cost.saturating_mul(allowed + PAUSE_IN_LAUNCHES);
        if self.run.len() >= SHORTEST_RUN && is_quick {
            match self.sightings.get_mut(&self.run) {
                Some(count) if *count + 1 < SIGHTINGS => *count += 1,
                Some(_) => self.learn_run(),
                None => {
                    if self.sightings.len() >= MAX_COUNTED_RUNS {
                        self.sightings.clear();
                    }
                    self.sightings.insert(self.run.clone(), 1);
                }
            }
        }
        self.run.clear();
    }

    fn learn_run(&mut self) {
        self.sightings.remove(&self.run);
        if self.known.iter().any(|it| it.shapes == self.run) {
            return;
        }
        if self.known.len() >= MAX_SEQUENCES {
            // Those that are still in use win this back, and the others make room in the end.
            self.known.retain_mut(|it| {
                it.confidence /= 2;
                it.confidence > 0
            });
        }
        if self.known.len() < MAX_SEQUENCES {
            let (shapes, replay) = (self.run.clone(), L::Replay::default());
            self.known.push(Sequence { shapes, replay, confidence: SIGHTINGS });
        }
    }
}

#[cfg(test)]
mod tests {
    use super::{Launcher, MAX_SEQUENCES, Result, SIGHTINGS, Sequences};

    const LAUNCH_COST: u64 = 4000;

    /// It writes each launch as its letter, and a replay in brackets.
    #[derive(Default)]
    struct Log {
        text: String,
        time: u64,
    }

    impl Launcher for Log {
        type Launch = char;
        type Shape = char;
        type Replay = String;

        fn shape(launch: &char) -> char {
            *launch
        }

        fn nanoseconds(&self) -> u64 {
            self.time
        }

        fn launch(&mut self, launch: &char) -> Result<()> {
            self.start_held(&[*launch], None);
            Ok(())
        }

        fn start_held(&mut self, held: &[char], replay: Option<&mut String>) {
            let letters = String::from_iter(held);
            self.time += LAUNCH_COST;
            match replay {
                Some(earlier) => {
                    assert!(earlier.is_empty() || *earlier == letters);
                    self.text += &format!("[{letters}]");
                    *earlier = letters;
                }
                None => self.text += &letters,
            }
        }
    }

    #[derive(Default)]
    struct Stream(Sequences<Log>, Log);

    impl Stream {
        /// `|` is another command, `.` is a short gap and a space is a pause.
        fn play(&mut self, script: &str) -> String {
            let Self(sequences, log) = self;
            for letter in script.chars() {
                match letter {
                    '|' => {
                        sequences.end_run(log);
                        log.text.push('|');
                    }
                    '.' => log.time += 6 * LAUNCH_COST,
                    ' ' => log.time += 20 * LAUNCH_COST,
                    _ => sequences.add(log, letter).unwrap(),
                }
            }
            std::mem::take(&mut log.text)
        }

        fn after(script: &str) -> Self {
            let mut stream = Self::default();
            stream.play(&script.repeat(SIGHTINGS as usize + 1));
            stream
        }
    }

    #[test]
    fn a_run_that_repeats_is_replayed_by_its_last_launch() {
        for script in ["abcde|", "abcde "] {
            let mut stream = Stream::after(script);
            assert_eq!([stream.play("abcd"), stream.play("e")], ["", "[abcde]"]);
        }
    }

    #[test]
    fn a_longer_period_is_replayed_in_parts_which_are_found_again() {
        let mut stream = Stream::after("abcdefghij");
        assert_eq!(stream.play("abc|defghijabcdefghij"), "abc|de[fghij][abcde][fghij]");
    }

    #[test]
    fn a_wrong_guess_launches_one_by_one() {
        for script in ["abx", "abc|", "abcd x"] {
            assert_eq!(Stream::after("abcde|").play(script), script.replace(' ', ""));
        }
    }

    #[test]
    fn runs_that_are_short_slow_far_apart_or_rare_are_never_held() {
        for (mut stream, script) in [
            (Stream::after("ab|"), "a"),
            (Stream::after("a.b.c.d.e|"), "abc"),
            (Stream::after("abcde|   "), "abc"),
            (Stream::default(), &*"abcde|".repeat(SIGHTINGS as usize)),
        ] {
            assert_eq!(stream.play(script), script);
        }
    }

    #[test]
    fn a_sequence_that_keeps_launches_waiting_is_forgotten() {
        let mut stream = Stream::after("abcde|");
        stream.play("ab ab ab ab |");
        assert_eq!(stream.play("ab"), "ab");
    }

    #[test]
    fn any_script_keeps_its_order_and_a_bounded_memory() {
        let mut state = 1u64;
        let mut below = |limit: usize| {
            state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
            (state >> 33) as usize % limit
        };
        let (mut stream, mut replays) = (Stream::default(), 0);
        for _ in 0..300 {
            let phrase: String =
                (0..=below(12)).map(|_| b"aabbcdefghijklm|. "[below(18)] as char).collect();
            let script = phrase.repeat(below(120)) + "|";
            let played = stream.play(&script);
            assert_eq!(played.replace(['[', ']'], ""), script.replace(['.', ' '], ""));
            assert!(stream.0.known.len() <= MAX_SEQUENCES);
            replays += played.matches('[').count();
        }
        assert!(replays > 500, "{replays}");
    }
}
