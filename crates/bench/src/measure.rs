//! The order of measurements: drivers take turns, so that a slow spell of the machine hits them all.

use crate::cases::Case;
use crate::driver::Driver;
use crate::overheads::Overhead;
use crate::results::{KernelTimes, Outcome, median};
use crate::worker::{Request, Start};
use anyhow::Result;

/// One driver's progress: `Ok(None)` if it sits the measurement out.
type Progress<T> = Result<Option<T>>;

/// Takes `rounds` samples from each driver that is still in, and gives their median.
fn interleave<T>(
    drivers: &mut [Driver],
    starts: Vec<Progress<T>>,
    rounds: u32,
    sample: impl Fn(&mut Driver) -> Result<f64>,
) -> Vec<Progress<(T, f64)>> {
    let with_samples = |start: Progress<T>| Ok(start?.map(|start| (start, Vec::new())));
    let mut states: Vec<Progress<_>> = starts.into_iter().map(with_samples).collect();
    for _ in 0..rounds {
        for (driver, state) in drivers.iter_mut().zip(&mut states) {
            if let Ok(Some((_, samples))) = state {
                match sample(driver) {
                    Ok(seconds) => samples.push(seconds),
                    Err(error) => *state = Err(error),
                }
            }
        }
    }
    let medians = states
        .into_iter()
        .map(|state| Ok(state?.map(|(start, mut samples)| (start, median(&mut samples)))));
    medians.collect()
}

pub fn kernel(
    drivers: &mut [Driver],
    case: &Case,
    warm_up: u32,
    rounds: u32,
) -> Vec<Outcome<KernelTimes>> {
    let prepare = |driver: &mut Driver| {
        let Some(start) = driver.ask::<Option<Start>>(&Request::Prepare(case.name.into()))? else {
            return Ok(None);
        };
        for _ in 0..warm_up {
            driver.ask::<f64>(&Request::Burst)?;
        }
        Ok(Some(start))
    };
    let starts = drivers.iter_mut().map(prepare).collect();
    let timed = interleave(drivers, starts, rounds, |driver| driver.ask(&Request::Burst));
    let finish = |driver: &mut Driver, timed: Progress<(Start, f64)>| {
        let Some((start, seconds)) = timed? else { return Ok(None) };
        driver.ask::<()>(&Request::Verify)?;
        let Start { build_seconds, early_seconds, preferred_size_multiple } = start;
        // Only Sorrel is known to answer this query with the lanes of its vectors.
        let lanes = (driver.identity.platform == "Sorrel").then_some(preferred_size_multiple);
        Ok(Some(KernelTimes { seconds, early_seconds, build_seconds, lanes }))
    };
    drivers.iter_mut().zip(timed).map(|(driver, timed)| finish(driver, timed).into()).collect()
}

pub fn overhead(drivers: &mut [Driver], overhead: Overhead, rounds: u32) -> Vec<Outcome<f64>> {
    let sample = |driver: &mut Driver| match overhead {
        Overhead::ColdStart | Overhead::WarmStart => driver.time_start(overhead),
        _ => driver.ask(&Request::Overhead(overhead)),
    };
    // The first sample is dropped: it fills caches and touches new pages.
    let start = |driver: &mut Driver| {
        driver.ask::<bool>(&Request::Suits(overhead))?.then(|| sample(driver)).transpose()
    };
    let starts = drivers.iter_mut().map(start).collect();
    let timed = interleave(drivers, starts, rounds, sample).into_iter();
    timed.map(|timed| timed.map(|timed| timed.map(|(_, seconds)| seconds)).into()).collect()
}
