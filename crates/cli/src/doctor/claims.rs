//! Holds a device to what it says of itself.

use super::examination::REPORT_IT;
use super::finding::Finding;
use crate::output::bytes;
use crate::probe::properties::{Properties, version};
use crate::probe::{Cause, Failure, Step};
use crate::registry::Driver;

/// No processor that runs OpenCL has a top clock outside this range, in MHz.
const CLOCKS: std::ops::Range<u64> = 50..20_000;

/// What to try on a device that runs a plain kernel.
pub fn goals(device: &Properties) -> impl Iterator<Item = Step> {
    let mut il_versions =
        device.list("CL_DEVICE_IL_VERSION").chain(device.list("CL_DEVICE_IL_VERSION_KHR"));
    // Making an image takes OpenCL 1.2's call, and our SPIR-V module is of version 1.0.
    let has_images = device.is("CL_DEVICE_IMAGE_SUPPORT") == Some(true)
        && version(device.text("CL_DEVICE_VERSION")) >= Some((1, 2));
    let goals = [
        (Step::Double, device.has_extension("cl_khr_fp64")),
        (Step::Half, device.has_extension("cl_khr_fp16")),
        (Step::Images, has_images),
        (Step::SpirV, il_versions.any(|il| il.starts_with("SPIR-V"))),
        (Step::Spir, device.has_extension("cl_khr_spir")),
        (Step::Options, true),
        (Step::Log, true),
    ];
    goals.into_iter().filter_map(|(goal, is_claimed)| is_claimed.then_some(goal))
}

pub fn name(goal: Step) -> &'static str {
    match goal {
        Step::Double => "double",
        Step::Half => "half",
        Step::Images => "images",
        Step::SpirV => "SPIR-V",
        Step::Spir => "SPIR",
        Step::Options => "options",
        Step::Log => "build log",
        _ => "kernel",
    }
}

/// The finding, if the failure is that of a feature and not of a basic step.
pub fn false_claim(subject: &str, failure: &Failure) -> Option<Finding> {
    let (kind, title, advice) = match (failure.step, &failure.cause) {
        (_, Cause::Hang { .. }) => return None,
        (Step::Double | Step::Half | Step::Images | Step::SpirV | Step::Spir, _) => (
            "false-claim",
            format!("{subject} advertises {}, but cannot use it", name(failure.step)),
            "Programs that trust the claim will fail here, so choose another device for them.",
        ),
        (Step::Options, Cause::Error(_)) => (
            "refused-option",
            format!("{subject} refuses standard build options"),
            "Programs that pass these cannot build their kernels. Remove the options from the program, or choose \
             another device.",
        ),
        (Step::Log, Cause::Error(_)) => (
            "empty-log",
            format!("{subject} does not say why a build fails"),
            "To see a kernel's errors, run sorrel build on its source.",
        ),
        _ => return None,
    };
    Some(Finding::fault(kind, title, failure.evidence(), format!("{advice} {REPORT_IT}")))
}

pub fn untrue_values(driver: &Driver, device: &Properties) -> Vec<Finding> {
    let number = |name: &str| device.number(&format!("CL_DEVICE_{name}"));
    let mut evidence = Vec::new();
    // A clock of zero is how drivers say that they do not know it.
    if let Some(clock) =
        number("MAX_CLOCK_FREQUENCY").filter(|clock| *clock > 0 && !CLOCKS.contains(clock))
    {
        let units = crate::output::counted(
            number("MAX_COMPUTE_UNITS").unwrap_or(0) as usize,
            "compute unit",
        );
        evidence.push(format!("a {} with {units} at {clock} MHz", device.device_type()));
    }
    for name in
        ["MAX_COMPUTE_UNITS", "MAX_WORK_GROUP_SIZE", "GLOBAL_MEM_SIZE", "MAX_MEM_ALLOC_SIZE"]
    {
        evidence.extend((number(name) == Some(0)).then(|| format!("CL_DEVICE_{name} is 0")));
    }
    if let Some((one, all)) =
        number("MAX_MEM_ALLOC_SIZE").zip(number("GLOBAL_MEM_SIZE")).filter(|(one, all)| one > all)
    {
        evidence.push(format!(
            "one buffer may have {}, but all memory is {}",
            bytes(one),
            bytes(all)
        ));
    }
    if let Some(bits) = number("ADDRESS_BITS").filter(|bits| ![32, 64].contains(bits)) {
        evidence.push(format!("addresses have {bits} bits"));
    }
    if version(device.text("CL_DEVICE_VERSION")).is_none() {
        evidence.push(format!(
            "the version {:?} does not start with OpenCL and a number",
            device.text("CL_DEVICE_VERSION")
        ));
    }

    let subject = format!("{} ({})", device.name(), driver.name);
    let mut findings = Vec::new();
    if !evidence.is_empty() {
        let advice = format!(
            "Programs that size their work or pick a device by these will choose badly. {REPORT_IT}"
        );
        findings.push(Finding::fault(
            "untrue-value",
            format!("{subject} reports values that cannot be true"),
            evidence,
            advice,
        ));
    }
    if !device.errors.is_empty() {
        let errors = device
            .errors
            .iter()
            .map(|(name, error)| format!("{name}: {}", error.as_str().unwrap_or_default()));
        let title = format!("{subject} does not answer every query of its OpenCL version");
        findings.push(
            Finding::fault("failed-query", title, errors.take(6).collect(), REPORT_IT).warning(),
        );
    }
    findings
}
