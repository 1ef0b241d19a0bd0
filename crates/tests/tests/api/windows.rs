//! The parts of `sys` that the other tests do not reach on Windows. On Linux, `host` tests them.

use sorrel_sys::file::LockFile;
use sorrel_tests::{Child, Session, in_child, scratch_folder, tree};
use std::io::Write;
use std::os::windows::io::AsRawHandle;
use std::time::Duration;
use std::{env, fs, io};
use windows_sys::Win32::Foundation::{HANDLE_FLAG_INHERIT, SetHandleInformation};

fn result_of(source: &str, options: &str) -> u32 {
    let session = Session::new();
    let out = session.zeros::<u32>(1);
    session.run(&session.build(source, options).kernel("k"), 1, &[&out]);
    session.read(&out)[0]
}

#[test]
fn a_second_process_needs_no_compiler_until_a_header_changes() {
    let header = tree().cache.with_file_name("my héaders").join("value.h");
    fs::create_dir_all(header.parent().unwrap()).unwrap();
    let build = |value: u32| {
        fs::write(&header, format!("#define VALUE {value}\r\n")).unwrap();
        let options = format!("-I \"{}\"", header.parent().unwrap().display());
        let source = "#include \"value.h\"\nkernel void k(global uint *o) { *o = VALUE; }";
        assert_eq!(result_of(source, &options), value);
    };
    let outputs = [5, 5, 6].map(|value| in_child(&[("SORREL_LOG", "1")], || build(value)));
    assert_eq!(outputs.map(|it| it.stderr.contains("sorrel: starting")), [true, false, true]);
}

#[test]
fn a_job_and_an_answer_that_outgrow_the_pipe_arrive_whole() {
    let text = "ab".repeat(400_000);
    let source = format!(
        "constant char text[] = \"{text}c\"; kernel void k(global uint *o) {{ *o = text[*o + 800000]; }}"
    );
    Child::new().env("SORREL_TEST_DEVICE", "cpu").run(|| assert_eq!(result_of(&source, ""), 99));
}

#[test]
fn a_compiler_that_ends_fails_the_build_with_its_last_words() {
    in_child(&[("SORREL_TEST_RELAY", ""), ("SORREL_CACHE_SIZE", "0")], || {
        let log = Session::new().try_build("kernel void k() {}", "").unwrap_err().log;
        assert!(log.contains("(exit code: 1)") && log.contains("RELAY is not set"), "{log}");
    });
}

#[test]
fn a_compiler_keeps_no_pipe_of_the_application_open() {
    in_child(&[("SORREL_CACHE_SIZE", "0")], || {
        let (reader, mut writer) = io::pipe().unwrap();
        // SAFETY: the handle is open.
        unsafe {
            SetHandleInformation(reader.as_raw_handle(), HANDLE_FLAG_INHERIT, HANDLE_FLAG_INHERIT)
        };
        assert_eq!(result_of("kernel void k(global uint *o) { *o = 3; }", ""), 3);
        drop(reader);
        assert_eq!(writer.write(b"x").unwrap_err().kind(), io::ErrorKind::BrokenPipe);
    });
}

#[test]
fn a_helper_gets_its_arguments_and_variables_as_they_are() {
    let words = ["", "é b", r#"a"b \"c"#, r"\\host\a b\"];
    if let Ok(value) = env::var("sorrel_test_word") {
        let is_right = value == "x=é" && env::args().skip(5).eq(words) && env::var("TEMP").is_err();
        std::process::exit(if is_right { 7 } else { 8 });
    }
    let mut command = Child::new().command;
    command.args(words).env("SORREL_TEST_WORD", "x=é").env_remove("temp");
    let mut helper = sorrel_sys::child::Child::start(command).unwrap();
    assert_eq!(helper.receive(&mut [0], Duration::from_secs(100)).unwrap(), 0);
    assert_eq!(helper.end().unwrap().code(), Some(7));
}

#[test]
fn a_lock_has_one_holder_and_leaves_the_number_readable() {
    let folder = scratch_folder();
    let [first, second] = [(); 2].map(|()| LockFile::open(&folder.path().join("lock")).unwrap());
    assert!(first.try_lock(0).unwrap() && first.try_lock(u64::MAX).unwrap());
    assert!(!second.try_lock(0).unwrap() && !second.try_lock(u64::MAX).unwrap());
    assert!(second.try_lock(1).unwrap() && first.read().is_err());
    first.write(7).unwrap();
    assert_eq!(second.read().unwrap(), 7);
    drop(first);
    assert!(second.try_lock(0).unwrap());
}
