//! The ways to run a kernel, each of which must give the same results.

use std::env;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// Each work-item runs alone.
    Scalar,
    /// General code that is vectorised whatever the cost model says.
    Vector,
    /// The general code that a user's first launch runs. With AVX2, every kernel is deferred.
    Default,
    /// Each launch waits for code that is made for all its facts.
    Specialised,
    /// The driver's own settings. A case's `warm` line gives it time to specialise.
    Background,
    /// The other modes share the passes that come before the lowering; this one runs few of them.
    Debug,
    Peer,
}

#[derive(Clone, Debug)]
pub struct Mode {
    pub name: String,
    pub kind: Kind,
    pub variables: Vec<(&'static str, String)>,
}

impl Mode {
    fn new(kind: Kind, level: Option<&str>) -> Self {
        let (name, lowering, specialise) = match kind {
            Kind::Scalar => ("scalar", "scalar", "off"),
            Kind::Vector => ("vector", "simd", "off"),
            Kind::Default => ("default", "vector", "off"),
            Kind::Specialised => ("specialised", "vector", "always"),
            Kind::Background => ("background", "vector", "background"),
            Kind::Debug => ("debug", "vector", "off"),
            Kind::Peer => ("peer", "vector", "off"),
        };
        let defer = match kind {
            Kind::Default if level == Some("avx2") => "always",
            Kind::Default | Kind::Background => "large",
            _ => "off",
        };
        let mut variables = vec![
            ("SORREL_DEFER", defer.into()),
            ("SORREL_CPU_LOWERING", lowering.into()),
            ("SORREL_SPECIALISE", specialise.into()),
            ("SORREL_CACHE_SIZE", "0".into()),
        ];
        variables.extend(level.map(|level| ("SORREL_CPU_LEVEL", level.into())));
        Self { name: level.map_or(name.into(), |level| format!("{name} {level}")), kind, variables }
    }

    pub fn with(mut self, variable: &'static str, value: &str) -> Self {
        self.variables.push((variable, value.into()));
        self
    }

    /// Runs `body` in a child process in this mode.
    pub fn run(&self, body: impl FnOnce()) {
        let variables: Vec<_> =
            self.variables.iter().map(|(name, value)| (*name, &**value)).collect();
        sorrel_tests::in_child(&variables, body);
    }
}

pub fn on_gpu() -> bool {
    env::var("SORREL_TEST_DEVICE").is_ok_and(|device| device != "cpu")
}

/// The scalar reference comes first, and the machine's best level next.
pub fn every_mode() -> Vec<Mode> {
    let mut modes = vec![Mode::new(Kind::Scalar, None).with("SORREL_TEST_DEVICE", "cpu")];
    if on_gpu() {
        modes.extend([Kind::Default, Kind::Specialised].map(|kind| Mode::new(kind, None)));
    } else {
        for level in sorrel_tests::host::simd_levels() {
            let kinds = [Kind::Vector, Kind::Specialised, Kind::Default];
            modes.extend(kinds.map(|kind| Mode::new(kind, Some(level))));
        }
        // A GPU never specialises launches as small as these tests' of its own accord.
        modes.push(Mode::new(Kind::Background, None));
    }
    modes.push(Mode::new(Kind::Debug, None).with("SORREL_BUILD_OPTIONS", "-g -cl-opt-disable"));
    if let Ok(vendors) = env::var("SORREL_TEST_PEER") {
        modes.push(Mode::new(Kind::Peer, None).with("OCL_ICD_VENDORS", &vendors));
    }
    modes
}

/// Those of [`every_mode`] that `SORREL_TEST_MODES` keeps.
pub fn modes() -> Vec<Mode> {
    let mut modes = every_mode();
    if let Ok(wanted) = env::var("SORREL_TEST_MODES") {
        modes.retain(|mode| wanted.split(',').any(|part| mode.name.contains(part)));
    }
    modes
}
