//! Program binaries load in this release, in later ones and on other processors.

use crate::{RAMP, check_ramp, compiler_starts, logging_child};
use sorrel_tests::{Child, Session, cl, tree};
use std::fs;

fn run(binary: &[u8], factor: u32) {
    let session = Session::new();
    check_ramp(&session, &session.program_from_binary(binary).unwrap().build(""), factor);
}

#[test]
fn a_binary_needs_the_compiler_only_for_another_target() {
    let file = tree().cache.with_file_name("ramp.bin");
    if Child::is_parent() {
        fs::write(&file, Session::new().build(RAMP, "-DFACTOR=9").binary()).unwrap();
    }
    let child = || logging_child().env("SORREL_CACHE_SIZE", "0");
    let load = || run(&fs::read(&file).unwrap(), 9);
    let same = child().run(load);
    let other =
        child().env("SORREL_CPU_LOWERING", "scalar").env("SORREL_TEST_DEVICE", "cpu").run(load);
    assert_eq!([same, other].map(|output| compiler_starts(&output.stderr)), [0, 1]);
}

/// Applications have such files on disk, so these are never made again.
#[test]
fn binaries_of_format_one_still_run() {
    run(include_bytes!("format1/ramp-avx512.bin"), 11);
    run(include_bytes!("format1/ramp-sm_90-no-source.bin"), 12);
    run(include_bytes!("format1/ramp-armv8.2.bin"), 13);
}

#[test]
fn a_damaged_or_foreign_binary_is_refused_with_the_reason() {
    let session = Session::new();
    let whole = session.build(RAMP, "-DFACTOR=1").binary();
    let mut flipped = whole.clone();
    flipped[whole.len() / 2] ^= 1;
    let cases =
        [(&flipped[..], "damaged"), (&whole[..whole.len() - 1], "damaged"), (b"\x7fELF", "Sorrel")];
    for (binary, reason) in cases {
        assert_eq!(session.program_from_binary(binary).err(), Some(cl::CL_INVALID_BINARY));
        assert!(session.take_messages().concat().contains(reason));
    }
}

#[test]
fn the_source_is_inside_unless_an_option_leaves_it_out() {
    let (session, secret) = (Session::new(), "a trade secret");
    for (option, inside) in [("", true), ("-sorrel-no-source", false)] {
        let binary =
            session.build(format!("// {secret}\n{RAMP}"), &format!("-DFACTOR=2 {option}")).binary();
        assert_eq!(binary.windows(secret.len()).any(|bytes| bytes == secret.as_bytes()), inside);
        run(&binary, 2);
    }
}
