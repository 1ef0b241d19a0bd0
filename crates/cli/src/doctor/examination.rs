//! Takes one driver through every step, alone.

use super::finding::{Finding, quoted};
use super::{claims, loading};
use crate::probe::properties::Properties;
use crate::probe::{Cause, Failure, Outcome, Prober, Request, Step, Task};
use crate::registry::{Driver, file_name};
use crate::survey;
use anyhow::Result;

/// Variables with which vendors' drivers hide devices.
const DEVICE_FILTERS: [&str; 7] = [
    "CUDA_VISIBLE_DEVICES",
    "GPU_DEVICE_ORDINAL",
    "HIP_VISIBLE_DEVICES",
    "POCL_DEVICES",
    "ROCR_VISIBLE_DEVICES",
    "RUSTICL_ENABLE",
    "ZE_AFFINITY_MASK",
];

pub const REPORT_IT: &str = "Update the driver. If that does not help, send its maker the output of sorrel doctor --report.";

pub struct Examination {
    pub driver: Driver,
    pub listing: Outcome,
    /// For each device, what was tried and whether it passed.
    pub devices: Vec<Vec<(&'static str, bool)>>,
    /// The devices that ran a kernel.
    pub working: Vec<Task>,
    pub findings: Vec<Finding>,
}

impl Examination {
    pub fn of(prober: &Prober, driver: &Driver) -> Result<Self> {
        let listing = survey::list(prober, driver)?;
        let devices = survey::devices(&listing).map(|_| Vec::new()).collect();
        let mut this = Self {
            driver: driver.clone(),
            listing,
            devices,
            working: Vec::new(),
            findings: Vec::new(),
        };
        this.examine(prober)?;
        for finding in &mut this.findings {
            finding.driver = Some(driver.name.clone());
        }
        Ok(this)
    }

    pub fn device(&self, index: usize) -> &Properties {
        survey::devices(&self.listing).nth(index).expect("tasks are made from the listing")
    }

    fn examine(&mut self, prober: &Prober) -> Result<()> {
        if let Some(failure) = self.listing.failures.first() {
            self.findings.push(match (&failure.cause, failure.step) {
                (Cause::Error(_), Step::Load) => loading::explain(&self.driver, failure),
                _ => self.failed(failure),
            });
            return Ok(());
        }
        if self.devices.is_empty() {
            self.findings.push(self.no_device());
            return Ok(());
        }
        let mut basics = Vec::new();
        for (index, device) in survey::devices(&self.listing).enumerate() {
            self.findings.extend(claims::untrue_values(&self.driver, device));
            // The specification allows a device that takes only binaries.
            if device.is("CL_DEVICE_COMPILER_AVAILABLE") != Some(false) {
                basics.push(Task { device: index, goal: Step::Result });
            }
        }
        let (working, hung) = self.try_tasks(prober, basics)?;
        self.working = working;
        if hung || self.working.is_empty() {
            return Ok(());
        }
        let claimed = |&Task { device, .. }| {
            claims::goals(self.device(device)).map(move |goal| Task { device, goal })
        };
        let (_, hung) = self.try_tasks(prober, self.working.iter().flat_map(claimed).collect())?;
        if !hung {
            self.try_traced(prober)?;
            self.findings.extend(loading::under_system_libstdcxx(
                prober,
                &self.driver,
                &self.listing,
            )?);
        }
        Ok(())
    }

    /// Gives the tasks that passed, and whether one hung. After a crash, a new process does the rest.
    fn try_tasks(&mut self, prober: &Prober, mut tasks: Vec<Task>) -> Result<(Vec<Task>, bool)> {
        let mut passed = Vec::new();
        while !tasks.is_empty() {
            let request = Request { tasks: tasks.clone(), ..Request::default() };
            let failures = prober.run(&[&self.driver], &request)?.failures;
            let fatal = failures
                .last()
                .filter(|last| last.task.is_none() || !matches!(last.cause, Cause::Error(_)));
            let done = match fatal {
                Some(Failure { task: Some(task), .. }) => {
                    1 + tasks.iter().take_while(|&t| t != task).count()
                }
                Some(Failure { step: Step::Exit, .. }) | None => tasks.len(),
                Some(_) => 0,
            };
            for task in tasks.drain(..done) {
                let is_fine = failures.iter().all(|failure| failure.task != Some(task));
                self.devices[task.device].push((claims::name(task.goal), is_fine));
                passed.extend(is_fine.then_some(task));
            }
            for finding in failures.iter().map(|failure| self.failed(failure)).collect::<Vec<_>>() {
                if self.findings.iter().all(|earlier| earlier.title != finding.title) {
                    self.findings.push(finding);
                }
            }
            if done == 0 || fatal.is_some_and(|failure| matches!(failure.cause, Cause::Hang { .. }))
            {
                return Ok((passed, true));
            }
        }
        Ok((passed, false))
    }

    fn try_traced(&mut self, prober: &Prober) -> Result<()> {
        let request = Request { tasks: self.working.clone(), traced: true, ..Request::default() };
        let outcome = prober.run(&[&self.driver], &request)?;
        if outcome.not_traced {
            return Ok(());
        }
        // A crash at exit has been reported already if it happens without the tracing too.
        let failure = outcome.failures.iter().find(|failure| failure.step != Step::Exit);
        for task in &self.working {
            let is_fine =
                failure.is_none_or(|failure| failure.task.is_some_and(|failed| failed != *task));
            self.devices[task.device].push(("debugger", is_fine));
        }
        self.findings.extend(failure.map(|failure| {
            let title = format!("{} fails while {}, but only under a debugger", self.driver.name, failure.step.doing());
            let advice = "The fault is the driver's, not your program's. Attach the debugger once the program has \
                          passed this step, or debug on another driver.";
            Finding::fault("traced", title, failure.evidence(), advice)
        }));
        Ok(())
    }

    fn failed(&self, failure: &Failure) -> Finding {
        let (driver, doing) = (&self.driver.name, failure.step.doing());
        let subject = match failure.task {
            Some(task) => format!("{} ({driver})", self.device(task.device).name()),
            None => driver.clone(),
        };
        if let Some(finding) = claims::false_claim(&subject, failure) {
            return finding;
        }
        let (kind, verb) = match failure.cause {
            Cause::Error(_) if failure.step == Step::Result => ("wrong-result", "fails"),
            Cause::Error(_) => ("error", "fails"),
            Cause::Signal { .. } => ("crash", "crashes"),
            Cause::Exit(_) => ("crash", "ends the program"),
            Cause::Hang { .. } => ("hang", "hangs"),
        };
        let mut finding = Finding::fault(
            kind,
            format!("{subject} {verb} while {doing}"),
            failure.evidence(),
            REPORT_IT,
        );
        if failure.step <= Step::List && kind != "error" {
            finding.advice = "This stops every OpenCL program, whichever device it wants. The driver may not support \
                              this hardware: update it, or switch it off."
                .into();
            finding.command = switch_off(&self.driver);
        }
        if kind == "hang" {
            finding.advice += " If the machine is only slow, raise --timeout.";
        }
        finding
    }

    fn no_device(&self) -> Finding {
        let what = if self.listing.platforms.is_empty() { "platform" } else { "device" };
        let set =
            |name: &&str| Some(format!("{name}={} is set", quoted(&std::env::var(name).ok()?)));
        let filters: Vec<_> = DEVICE_FILTERS.iter().filter_map(set).collect();
        let is_rusticl = file_name(self.driver.library.as_ref()).contains("Rusticl");
        let advice = match (filters.is_empty(), is_rusticl) {
            (false, _) => "Such a variable can hide devices: try without it.",
            (true, true) => {
                "Rusticl lists only the drivers that RUSTICL_ENABLE names, such as radeonsi or iris."
            }
            (true, false) => {
                "That is harmless if the machine has no hardware for it. If it has, check the kernel driver."
            }
        };
        let evidence =
            [vec![format!("{} loads without error", self.driver.library.display())], filters]
                .concat();
        Finding::fault(
            "no-device",
            format!("{} lists no {what}", self.driver.name),
            evidence,
            advice,
        )
        .warning()
    }
}

/// The command that has the loader pass over a driver.
pub fn switch_off(driver: &Driver) -> Option<String> {
    let file = driver.file.as_ref()?.to_string_lossy();
    Some(format!("sudo mv {} {}", quoted(&file), quoted(&format!("{file}.off"))))
}
