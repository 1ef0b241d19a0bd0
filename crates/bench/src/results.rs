//! The figures of a run, as `--json` saves them, and the ratios between them.

use crate::driver::Driver;
use crate::{DeviceType, Settings};
use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::path::Path;

/// The name given to saved figures of the first driver. They are shown, but are not a peer.
const EARLIER: &str = "before";

#[derive(Serialize, Deserialize)]
pub struct Results {
    pub scale: f64,
    pub rounds: u32,
    pub device_type: DeviceType,
    /// The first is compared with the others.
    pub drivers: Vec<Figures>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Identity {
    pub platform: String,
    pub device: String,
    pub version: String,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Figures {
    pub name: String,
    pub identity: Identity,
    /// Whether these come from `--compare`.
    pub saved: bool,
    pub kernels: BTreeMap<String, Outcome<KernelTimes>>,
    /// Seconds per operation.
    pub overheads: BTreeMap<String, Outcome<f64>>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Outcome<T> {
    Measured(T),
    /// The device lacks a feature that the kernel needs.
    Skipped,
    Failed(String),
}

#[derive(Default, Serialize, Deserialize)]
pub struct KernelTimes {
    /// One run, after the warm-up.
    pub seconds: f64,
    /// The second run.
    pub early_seconds: f64,
    /// The build and the first run, with an empty cache.
    pub build_seconds: f64,
    pub lanes: Option<usize>,
}

/// Picks one of a kernel's times.
pub type Measure = fn(&KernelTimes) -> f64;
pub const STEADY: Measure = |times| times.seconds;
pub const EARLY: Measure = |times| times.early_seconds;
pub const BUILD: Measure = |times| times.build_seconds;

impl<T> From<Result<Option<T>>> for Outcome<T> {
    fn from(result: Result<Option<T>>) -> Self {
        match result {
            Ok(Some(value)) => Self::Measured(value),
            Ok(None) => Self::Skipped,
            Err(error) => Self::Failed(format!("{error:#}")),
        }
    }
}

impl<T> Outcome<T> {
    pub fn measured(&self) -> Option<&T> {
        if let Self::Measured(value) = self { Some(value) } else { None }
    }

    fn failure(&self) -> Option<&str> {
        if let Self::Failed(reason) = self { Some(reason) } else { None }
    }
}

impl Figures {
    pub fn kernel(&self, name: &str) -> Option<&KernelTimes> {
        self.kernels.get(name)?.measured()
    }

    pub fn failures(&self) -> impl Iterator<Item = (&String, &str)> {
        let kernels = self.kernels.iter().map(|(name, outcome)| (name, outcome.failure()));
        let overheads = self.overheads.iter().map(|(name, outcome)| (name, outcome.failure()));
        kernels.chain(overheads).filter_map(|(name, reason)| Some((name, reason?)))
    }
}

impl Results {
    pub fn new(settings: &Settings, rounds: u32, drivers: &[Driver]) -> Self {
        let figures = |driver: &Driver| Figures {
            name: driver.name.clone(),
            identity: driver.identity.clone(),
            ..Figures::default()
        };
        let drivers = drivers.iter().map(figures).collect();
        Self { scale: settings.scale, rounds, device_type: settings.device, drivers }
    }

    pub fn add_saved(&mut self, path: &Path) -> Result<()> {
        let saved: Self = serde_json::from_slice(&std::fs::read(path)?)?;
        ensure!(
            saved.scale == self.scale,
            "it was run at scale {}, not {}",
            saved.scale,
            self.scale
        );
        ensure!(saved.device_type == self.device_type, "it was run on another kind of device");
        for mut figures in saved.drivers.into_iter().filter(|figures| figures.name != EARLIER) {
            if figures.name == self.drivers[0].name {
                figures.name = EARLIER.into();
            }
            if self.drivers.iter().all(|present| present.name != figures.name) {
                self.drivers.push(Figures { saved: true, ..figures });
            }
        }
        Ok(())
    }

    pub fn peers(&self) -> Vec<&Figures> {
        self.drivers[1..].iter().filter(|figures| figures.name != EARLIER).collect()
    }

    /// How many times as fast the first driver is as the best of `others`.
    pub fn ratio(
        &self,
        others: &[&Figures],
        seconds: impl Fn(&Figures) -> Option<f64>,
    ) -> Option<f64> {
        let best = others.iter().filter_map(|other| seconds(other)).reduce(f64::min)?;
        Some(best / seconds(&self.drivers[0])?)
    }

    /// The ratio of each kernel that the first driver and one of `others` both ran, lowest first.
    pub fn kernel_ratios(&self, others: &[&Figures], measure: Measure) -> Vec<(&str, f64)> {
        let ratio = |name| self.ratio(others, |figures| figures.kernel(name).map(measure));
        let names = self.drivers[0].kernels.keys().map(String::as_str);
        let mut ratios: Vec<_> = names.filter_map(|name| Some((name, ratio(name)?))).collect();
        ratios.sort_by(|a, b| a.1.total_cmp(&b.1));
        ratios
    }
}

pub fn median(values: &mut [f64]) -> f64 {
    values.sort_by(f64::total_cmp);
    values[(values.len() - 1) / 2].midpoint(values[values.len() / 2])
}

pub fn geometric_mean(ratios: &[(&str, f64)]) -> Option<f64> {
    let sum: f64 = ratios.iter().map(|(_, ratio)| ratio.ln()).sum();
    (!ratios.is_empty()).then(|| (sum / ratios.len() as f64).exp())
}

#[cfg(test)]
mod tests {
    use super::{EARLIER, Figures, KernelTimes, Outcome, Results, STEADY, geometric_mean, median};
    use crate::DeviceType;

    fn figures(name: &str, times: &[(&str, f64)]) -> Figures {
        let measured =
            |seconds| Outcome::Measured(KernelTimes { seconds, ..KernelTimes::default() });
        let kernels =
            times.iter().map(|&(name, seconds)| (name.into(), measured(seconds))).collect();
        Figures { name: name.into(), kernels, ..Figures::default() }
    }

    #[test]
    fn each_kernel_is_compared_with_its_own_best_peer() {
        let drivers = vec![
            figures("ours", &[("a", 1.0), ("b", 1.0), ("ours_alone", 1.0)]),
            figures("first", &[("a", 8.0), ("b", 3.0)]),
            figures("second", &[("a", 9.0), ("b", 2.0)]),
            figures(EARLIER, &[("a", 0.5), ("b", 0.5)]),
        ];
        let results = Results { scale: 1.0, rounds: 1, device_type: DeviceType::Cpu, drivers };
        let ratios = results.kernel_ratios(&results.peers(), STEADY);
        assert_eq!(ratios, [("b", 2.0), ("a", 8.0)]);
        assert!((geometric_mean(&ratios).unwrap() - 4.0).abs() < 1e-12);
    }

    #[test]
    fn median_of_an_even_count_is_between_the_middle_two() {
        assert_eq!(median(&mut [9.0, 1.0, 2.0, 4.0]), 3.0);
        assert_eq!(median(&mut [9.0, 1.0, 2.0]), 2.0);
    }
}
