//! What one attempt at a build may cost.

use serde::{Deserialize, Serialize};
use sorrel_sys::environment::number;
use sorrel_sys::sync::LazyLock;
use std::time::Duration;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Limits {
    /// The compiler's time on a core.
    pub time: Duration,
    pub mebibytes: u64,
}

impl Limits {
    /// `SORREL_BUILD_TIMEOUT` and `SORREL_BUILD_MEMORY`. Zero lifts a limit.
    pub fn configured() -> Self {
        static LIMITS: LazyLock<Limits> = LazyLock::new(|| Limits {
            time: match number("SORREL_BUILD_TIMEOUT").map(Duration::try_from_secs_f64) {
                Some(Ok(Duration::ZERO)) => Duration::MAX,
                Some(Ok(time)) => time,
                _ => Duration::from_secs(300),
            },
            mebibytes: match number("SORREL_BUILD_MEMORY").unwrap_or(4096) {
                0 => u64::MAX,
                mebibytes => mebibytes,
            },
        });
        *LIMITS
    }
}
