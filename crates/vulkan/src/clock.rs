//! Turns the device's timestamps into times on the host's clock.

use sorrel_libvulkan::{Adapter, Gpu};
use sorrel_sys::clock::now;
use sorrel_sys::sync::Mutex;

/// Two crystals drift apart by up to 100 parts in a million, which makes 10 µs in this long.
const ORIGIN_NANOSECONDS: u64 = 100_000_000;

#[derive(Default)]
pub struct Clock(Mutex<Option<Origin>>);

/// One moment on both clocks.
#[derive(Clone, Copy)]
pub struct Origin {
    ticks: u64,
    nanoseconds: u64,
}

impl Clock {
    /// Where the driver cannot read both clocks, `latest` is taken to have been written just now.
    pub fn origin(&self, gpu: &Gpu, latest: u64) -> Origin {
        let (mut known, time) = (self.0.lock(), now());
        let is_recent = |it: &Origin| time.abs_diff(it.nanoseconds) < ORIGIN_NANOSECONDS;
        *known = known.filter(is_recent).or_else(|| {
            gpu.read_clocks().map(|[ticks, nanoseconds]| Origin { ticks, nanoseconds })
        });
        known.unwrap_or(Origin { ticks: latest, nanoseconds: time })
    }
}

impl Origin {
    pub fn time(self, adapter: &Adapter, ticks: u64) -> u64 {
        self.nanoseconds.saturating_add_signed(nanoseconds_between(adapter, self.ticks, ticks))
    }
}

pub fn nanoseconds_between(adapter: &Adapter, from: u64, to: u64) -> i64 {
    let ticks = ticks_between(adapter.timestamp_bits, from, to);
    (ticks as f64 * f64::from(adapter.nanoseconds_per_tick)) as i64
}

/// A counter of `bits` bits wraps round: Intel's has 36, which last an hour.
fn ticks_between(bits: u32, from: u64, to: u64) -> i64 {
    let unused = u64::BITS - bits.clamp(1, u64::BITS);
    ((to.wrapping_sub(from) << unused) as i64) >> unused
}

#[cfg(test)]
mod tests {
    use super::ticks_between;

    #[test]
    fn a_difference_is_right_across_the_counter_s_end() {
        assert_eq!(ticks_between(36, (1 << 36) - 2, 3), 5);
        assert_eq!(ticks_between(36, 3, (1 << 36) - 2), -5);
        assert_eq!(ticks_between(64, 10, 4), -6);
    }
}
