//! Any text, as the options of each kind of build.
#![no_main]

use sorrel_toolchain::options::{self, Stage};

libfuzzer_sys::fuzz_target!(|text: &str| {
    for stage in [Stage::Build, Stage::Compile, Stage::Link] {
        if let Err(error) = options::parse(text, stage) {
            assert!(!error.to_string().is_empty());
        }
    }
});
