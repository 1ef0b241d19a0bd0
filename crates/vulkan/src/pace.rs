//! How fast a kernel runs, and so how much of a launch may go into one submission.
//!
//! The system's watchdog resets a GPU on which one submission has run for about 2 s. So a launch is
//! cut into *slices*. The first slice of an unknown kernel is small, and is timed. Later ones grow,
//! until one takes [`SLICE_NANOSECONDS`].

use smallvec::SmallVec;
use sorrel_sys::sync::Mutex;

/// A twentieth of the watchdog's limit, which leaves room for groups that take longer than those
/// that were timed. The pause between two slices is under a thousandth of it.
const SLICE_NANOSECONDS: f64 = 100e6;
/// How much larger a slice may be than the largest that was timed. The first rows of a picture
/// say little about the rest.
const GROWTH: u64 = 16;
/// Two timestamps cost some microseconds, which is nothing beside a slice of this length.
const ALWAYS_TIMED_NANOSECONDS: u64 = 1_000_000;
/// Of shorter slices, one in this many is timed.
const SAMPLING: u32 = 64;
/// The first time includes the driver's setting up, so it takes this many to know the pace.
const TRUSTED_TIMES: u32 = 2;
/// An integer argument that has grown by more bits than this may be a much larger trip count.
const ARGUMENT_GROWTH_BITS: u8 = 2;

/// What all the variants of a kernel share.
pub struct Pace {
    /// Fewer work-items than this leave a part of the device idle, and take about as long.
    least_items: u64,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// Counts the times that the pace was forgotten, so that an older slice's time is ignored.
    era: u32,
    times: u32,
    nanoseconds_per_item: f64,
    largest_items: u64,
    slices: u32,
    /// The bits of each integer argument's magnitude, when the pace was last forgotten.
    argument_bits: SmallVec<[u8; 16]>,
}

/// What to do with the next slice.
#[derive(Clone, Copy, Debug)]
pub struct Plan {
    /// The most work-items in it.
    pub items: u64,
    /// How long it will take, if that is known.
    pub nanoseconds: Option<u64>,
    pub is_timed: bool,
    /// Whether its time is worth waiting for before a further slice is sized.
    pub is_trial: bool,
    era: u32,
}

impl Pace {
    pub fn new(least_items: u64) -> Self {
        Self { least_items, state: Mutex::default() }
    }

    /// Plans a slice of at most `items` work-items. `argument_bits` has the bits of each integer
    /// argument's magnitude.
    pub fn plan(&self, items: u64, argument_bits: &[u8]) -> Plan {
        let state = &mut *self.state.lock();
        let mut pairs = state.argument_bits.iter().zip(argument_bits);
        if state.argument_bits.len() != argument_bits.len()
            || pairs.any(|(&known, &bits)| bits > known + ARGUMENT_GROWTH_BITS)
        {
            let known = state.argument_bits.iter().chain(std::iter::repeat(&0));
            let argument_bits = argument_bits.iter().zip(known).map(|(&a, &b)| a.max(b)).collect();
            *state = State { era: state.era + 1, argument_bits, ..State::default() };
        }
        let in_time = (SLICE_NANOSECONDS / state.nanoseconds_per_item) as u64;
        let most = in_time.min(state.largest_items.saturating_mul(GROWTH)).max(self.least_items);
        let items = items.min(most);
        let nanoseconds = (state.times > 0)
            .then(|| (items.max(self.least_items) as f64 * state.nanoseconds_per_item) as u64);
        let is_trial = state.times < TRUSTED_TIMES || items / 2 > state.largest_items;
        state.slices = state.slices.wrapping_add(1);
        let is_timed = is_trial
            || nanoseconds >= Some(ALWAYS_TIMED_NANOSECONDS)
            || state.slices.is_multiple_of(SAMPLING);
        Plan { items, nanoseconds, is_timed, is_trial, era: state.era }
    }

    /// Takes in the time of a slice that had [`Plan::items`] work-items.
    pub fn note(&self, plan: &Plan, nanoseconds: u64) {
        let state = &mut *self.state.lock();
        if plan.era != state.era {
            return;
        }
        let items = plan.items.max(self.least_items);
        let measured = nanoseconds as f64 / items as f64;
        // A slow part of the range is remembered for a few slices.
        let remembered = if plan.is_trial { 0.0 } else { state.nanoseconds_per_item / 2.0 };
        state.nanoseconds_per_item = measured.max(remembered);
        state.largest_items = state.largest_items.max(items);
        state.times = state.times.saturating_add(1);
    }
}

#[cfg(test)]
mod tests {
    use super::Pace;

    /// The time of each slice, on a device that is asked for every time.
    fn launch(pace: &Pace, mut items: u64, bits: u8, nanoseconds_per_item: u64) -> Vec<u64> {
        let next = || {
            let plan = (items > 0).then(|| pace.plan(items, &[bits]))?;
            let time = plan.items * nanoseconds_per_item;
            items -= plan.items;
            plan.is_timed.then(|| pace.note(&plan, time));
            Some(time)
        };
        std::iter::from_fn(next).collect()
    }

    #[test]
    fn a_launch_of_a_minute_has_no_slice_near_the_watchdog_s_limit() {
        let slices = launch(&Pace::new(1000), 60_000_000, 8, 1000);
        assert_eq!(slices[0], 1_000_000);
        assert!(slices.iter().all(|&time| time <= 100_000_000) && slices.len() < 610);
    }

    #[test]
    fn a_quick_kernel_is_cut_only_at_first() {
        let pace = Pace::new(1000);
        assert_eq!(launch(&pace, 1_000_000, 8, 1).len(), 4);
        assert_eq!(launch(&pace, 1_000_000, 8, 1).len(), 1);
        assert_eq!(launch(&pace, 1_000_000, 10, 1).len(), 1);
    }

    #[test]
    fn a_much_larger_argument_makes_the_kernel_unknown_again() {
        let pace = Pace::new(1000);
        launch(&pace, 1_000_000, 1, 1);
        assert!(launch(&pace, 1_000_000, 20, 50_000).iter().all(|&time| time <= 100_000_000));
    }
}
