//! Finds drivers that work alone, and break in one process.

use super::examination::Examination;
use super::finding::{Finding, quoted};
use crate::probe::{Prober, Request, Step, Task};
use crate::registry::file_name;
use anyhow::Result;

pub fn clashes(prober: &Prober, examinations: &[Examination]) -> Result<Vec<Finding>> {
    // A device that fails alone would fail in company too. So would a driver that fails at exit.
    let is_sound = |examination: &&Examination| {
        examination.listing.failures.is_empty()
            && examination.working.len() == examination.devices.len()
    };
    let sound: Vec<_> = examinations.iter().filter(is_sound).collect();
    if sound.len() < 2 {
        return Ok(Vec::new());
    }
    let Some(overall) = clash(prober, &sound)? else { return Ok(Vec::new()) };
    let mut pairs = Vec::new();
    for (index, first) in sound.iter().enumerate().filter(|_| sound.len() > 2) {
        for second in &sound[index + 1..] {
            pairs.extend(clash(prober, &[first, second])?);
        }
    }
    Ok(if pairs.is_empty() { vec![overall] } else { pairs })
}

fn clash(prober: &Prober, group: &[&Examination]) -> Result<Option<Finding>> {
    let expected = group.iter().map(|examination| examination.devices.len()).sum();
    let tasks = (0..expected).map(|device| Task { device, goal: Step::Result }).collect();
    let drivers: Vec<_> = group.iter().map(|examination| &examination.driver).collect();
    let outcome = prober.run(&drivers, &Request { tasks, ..Request::default() })?;
    let Some(failure) = outcome.failures.iter().find(|failure| failure.step != Step::Exit) else {
        return Ok(None);
    };

    let listed = crate::survey::devices(&outcome).count();
    let mut evidence = match failure.task {
        Some(_) if listed < expected => {
            vec![format!("together they list {listed} of their {expected} devices")]
        }
        _ => [vec![format!("while {}:", failure.step.doing())], failure.evidence()].concat(),
    };
    evidence.extend(rival_libraries(group));
    let names: Vec<_> = drivers.iter().map(|driver| driver.name.as_str()).collect();
    let title = format!("{} work alone, but not together", names.join(" and "));
    let advice = "Let each program see only the driver that it needs: copy that driver's .icd file into a folder of \
                  its own, and name the folder in OCL_ICD_VENDORS.";
    let command = drivers.iter().find_map(|driver| driver.file.as_ref()).map(|file| {
        format!(
            "mkdir one && cp {} one && export OCL_ICD_VENDORS=\"$PWD/one/\"",
            quoted(&file.to_string_lossy())
        )
    });
    Ok(Some(Finding::fault("clash", title, evidence, advice).with_command(command)))
}

/// Different copies of one library, such as two versions of LLVM, are the usual cause.
fn rival_libraries(group: &[&Examination]) -> Vec<String> {
    let [first, second] = group else { return Vec::new() };
    let stem = |path: &str| file_name(path.as_ref()).split(['-', '.']).next().map(String::from);
    let (ours, theirs) = (&first.listing.libraries, &second.listing.libraries);
    let rivals = ours.iter().filter(|path| !theirs.contains(path)).filter_map(|path| {
        let rival =
            theirs.iter().find(|other| !ours.contains(other) && stem(other) == stem(path))?;
        Some(format!("one loads {path}, the other {rival}"))
    });
    // The list is long where a driver ships a whole system of its own, and LLVM is the likeliest.
    let (likely, others): (Vec<_>, Vec<_>) = rivals.partition(|line| line.contains("LLVM"));
    likely.into_iter().chain(others).take(2).collect()
}
