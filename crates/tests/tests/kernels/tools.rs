//! The optional features work from a stored binary, in a profile and in a checked run.

use crate::abilities::abilities;
use crate::case::Case;
use crate::execute::BINARY;
use crate::files::cases_folder;
use crate::modes::{Kind, every_mode};
use crate::worker::{Worker, fault};
use sorrel_tests::{Session, scratch_folder};
use std::fs;

const CASES: &[&str] = &[
    "enqueue/events.cl",
    "enqueue/packed_image.cl",
    "enqueue/refusals.cl",
    "builtins/async_copy_boxes.cl",
    "builtins/clock.cl",
    "builtins/work_group_arithmetic.cl",
    WITH_FINDING,
];

/// It writes to a level that its image lacks. It comes last, since the findings add up.
const WITH_FINDING: &str = "builtins/image_levels.cl";

#[test]
fn stored_binaries_of_the_optional_features_are_profiled_and_checked() {
    let folder = scratch_folder();
    let [binary, profile, findings] = ["binary", "profile", "findings"]
        .map(|name| folder.path().join(name).display().to_string());
    let plain = every_mode().into_iter().find(|mode| mode.kind == Kind::Default).unwrap();
    let plain = plain.with(BINARY, &binary);
    // A checked run has another target, and so starts from the binary's bitcode.
    let checked = plain.clone().with("SORREL_TEST_DEVICE", "cpu").with("SORREL_CHECK", "1");
    let modes =
        [plain.with("SORREL_PROFILE", &profile), checked.with("SORREL_CHECK_LOG", &findings)];
    let mut workers = modes.map(Worker::new);
    let (session, abilities) = (Session::new(), abilities());
    let launches =
        || fs::read_to_string(&profile).unwrap_or_default().matches(r#""kernel""#).count();
    for &path in CASES {
        let text = fs::read_to_string(cases_folder().join(path)).unwrap();
        let (case, before) = (Case::parse(&text).unwrap(), launches());
        if !case.needs.iter().all(|need| abilities.contains(need)) {
            continue;
        }
        fs::write(&binary, session.build(&text, &case.options).binary()).unwrap();
        let outcomes = workers.each_mut().map(|worker| worker.run(&text));
        let reference = outcomes[0].clone().unwrap_or_default();
        let faults = outcomes.each_ref().map(|outcome| fault(&case, outcome, &reference));
        assert_eq!(faults, [None, None], "{path}");
        assert!(launches() > before, "{path} is not in the profile");
        let findings = fs::read_to_string(&findings).unwrap_or_default();
        assert_eq!(findings.is_empty(), path != WITH_FINDING, "{path}: {findings}");
    }
}
