//! The ways to run a kernel, each of which must give the same results.

use std::env;

#[derive(Clone, Debug)]
pub struct Mode {
    pub name: String,
    pub variables: Vec<(&'static str, String)>,
}

impl Mode {
    fn new(name: &str, lowering: &str, specialise: &str, level: Option<&str>) -> Self {
        let mut variables = vec![
            ("SORREL_CPU_LOWERING", lowering.into()),
            ("SORREL_SPECIALISE", specialise.into()),
            ("SORREL_CACHE_SIZE", "0".into()),
        ];
        variables.extend(level.map(|level| ("SORREL_CPU_LEVEL", level.into())));
        Self { name: level.map_or(name.into(), |level| format!("{name} {level}")), variables }
    }

    pub fn is_vector(&self) -> bool {
        self.name.starts_with("vector")
    }

    pub fn is_specialised(&self) -> bool {
        self.name.starts_with("specialised")
    }

    /// Runs `body` in a child process in this mode.
    pub fn run(&self, body: impl FnOnce()) {
        let variables: Vec<_> =
            self.variables.iter().map(|(name, value)| (*name, &**value)).collect();
        sorrel_tests::in_child(&variables, body);
    }
}

/// The scalar reference comes first, and the machine's best level next.
pub fn modes() -> Vec<Mode> {
    let mut modes = vec![Mode::new("scalar", "scalar", "off", None)];
    let on_gpu = env::var("SORREL_TEST_DEVICE").is_ok_and(|device| device == "gpu");
    let levels = [
        ("avx512", is_x86_feature_detected!("avx512vl") && !on_gpu),
        ("avx2", is_x86_feature_detected!("avx2") && !on_gpu),
        ("sse4.2", true),
    ];
    for (level, _) in levels.into_iter().filter(|level| level.1) {
        modes.push(Mode::new("vector", "simd", "off", Some(level)));
        modes.push(Mode::new("specialised", "vector", "always", Some(level)));
    }
    // The other modes share the passes that come before the lowering; this one runs few of them.
    let variables = vec![("SORREL_BUILD_OPTIONS", "-g -cl-opt-disable".into())];
    modes.push(Mode { name: "debug".into(), variables });
    if on_gpu {
        modes[0].variables.push(("SORREL_TEST_DEVICE", "cpu".into()));
    }
    if let Ok(vendors) = env::var("SORREL_TEST_PEER") {
        modes.push(Mode { name: "peer".into(), variables: vec![("OCL_ICD_VENDORS", vendors)] });
    }
    if let Ok(wanted) = env::var("SORREL_TEST_MODES") {
        modes.retain(|mode| wanted.split(',').any(|part| mode.name.contains(part)));
    }
    modes
}
