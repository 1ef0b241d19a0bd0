//! The cache saves work, and can never change a result.

use crate::{RAMP, check_ramp, compiler_starts, fork, join, logging_child, ramp, set_limit};
use sorrel_tests::{Child, Session, scratch_folder, tree};
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

/// A cache of the test's own, which is the same in its children.
fn folder() -> PathBuf {
    tree().cache.with_file_name(std::thread::current().name().unwrap())
}

fn entries(folder: &Path) -> Vec<PathBuf> {
    let files = fs::read_dir(folder).into_iter().flatten().map(|file| file.unwrap().path());
    files.filter(|path| path.extension().is_some_and(|ending| ending == "build")).collect()
}

/// Runs `body` on the test's cache, and expects that many starts of the compiler.
#[track_caller]
fn expect_starts(count: usize, body: impl FnOnce()) {
    let log = logging_child().env("SORREL_CACHE_DIR", folder()).run(body).stderr;
    assert!(!Child::is_parent() || compiler_starts(&log) == count, "not {count} starts:\n{log}");
}

fn each_entry(change: impl Fn(&Path)) {
    if Child::is_parent() {
        assert!(!entries(&folder()).is_empty());
        entries(&folder()).iter().for_each(|entry| change(entry));
    }
}

#[test]
fn a_warm_cache_starts_no_compiler_in_any_directory() {
    expect_starts(1, || ramp(3));
    expect_starts(0, || {
        std::env::set_current_dir("/").unwrap();
        ramp(3);
    });
    expect_starts(1, || ramp(4));
}

#[test]
fn a_variant_that_an_earlier_run_earned_serves_the_first_launch_that_it_fits() {
    let source = "kernel void mix(global uint *out, uint divisor) {
        uint x = get_global_id(0);
        for (int round = 0; round < 8000; round++) x = x * x + round;
        out[get_global_id(0)] = get_global_id(0) ? x : 700 / divisor;
    }";
    let launch_with = |divisors: &mut dyn Iterator<Item = u32>| {
        let session = Session::new();
        let (kernel, out) =
            (session.build(source, "").kernel("mix"), session.zeros::<u32>(1 << 16));
        for divisor in divisors {
            session.run(&kernel, 1 << 16, &[&out, &divisor]);
            assert_eq!(session.read(&out)[0], 700 / divisor);
        }
    };
    // The entries are the program, a variant for the first divisor, one for any, and the list of
    // those two. That is the smallest, and is written after each of them.
    let has_both = || {
        let statuses = entries(&folder()).into_iter().map(|entry| entry.metadata().unwrap());
        let mut all: Vec<_> = statuses.map(|it| (it.len(), it.modified().unwrap())).collect();
        all.sort();
        all.len() >= 4 && all.iter().all(|entry| entry.1 <= all[0].1)
    };
    let child = || {
        let child = Child::new().env("SORREL_LOG", "1").env("SORREL_CACHE_DIR", folder());
        child.env("SORREL_TEST_DEVICE", "cpu").env("SORREL_SPECIALISE", "background")
    };
    child()
        .run(|| launch_with(&mut [2, 2].into_iter().chain(2..20_000).take_while(|_| !has_both())));
    let log = child().run(|| launch_with(&mut [1].into_iter())).stderr;
    assert!(!Child::is_parent() || log.contains("is specialised"), "{log}");
}

#[test]
fn a_damaged_entry_is_rebuilt_and_replaced() {
    let damages: [fn(&mut Vec<u8>); 3] = [
        Vec::clear,
        |bytes| bytes.truncate(bytes.len() / 2),
        |bytes| *bytes.iter_mut().nth_back(300).unwrap() ^= 1,
    ];
    expect_starts(1, || ramp(3));
    for damage in damages {
        each_entry(|entry| {
            let mut bytes = fs::read(entry).unwrap();
            damage(&mut bytes);
            fs::write(entry, bytes).unwrap();
        });
        expect_starts(1, || ramp(3));
    }
    expect_starts(0, || ramp(3));
}

#[test]
fn an_entry_under_another_name_is_not_served() {
    expect_starts(1, || [3, 5].into_iter().for_each(ramp));
    if let (true, [first, second]) = (Child::is_parent(), &entries(&folder())[..]) {
        fs::copy(first, second).unwrap();
    }
    expect_starts(1, || [3, 5].into_iter().for_each(ramp));
}

#[test]
fn only_the_owner_can_write_and_other_entries_are_not_trusted() {
    expect_starts(1, || {
        // SAFETY: the call has no preconditions.
        unsafe { libc::umask(0) };
        ramp(3);
    });
    each_entry(|entry| {
        for path in [entry, &folder(), &folder().join("lock")] {
            assert_eq!(path.metadata().unwrap().permissions().mode() & 0o077, 0, "{path:?}");
        }
        fs::set_permissions(entry, fs::Permissions::from_mode(0o666)).unwrap();
    });
    expect_starts(1, || ramp(3));
}

#[test]
fn a_cache_that_cannot_be_written_changes_nothing() {
    let file = tree().vendors.join("sorrel.icd");
    Child::new().env("SORREL_CACHE_DIR", file.join("cache")).run(|| ramp(3));
    expect_starts(1, || {
        set_limit(libc::RLIMIT_FSIZE, 1000);
        ramp(3);
    });
    assert!(entries(&folder()).is_empty());
}

#[test]
fn processes_that_ask_at_once_compile_once() {
    expect_starts(1, || [(); 6].map(|()| fork(|| ramp(3))).into_iter().for_each(join));
}

#[test]
fn the_oldest_entries_go_when_the_cache_is_full() {
    let build = |number: u32| {
        let padding = format!("// {}\n", "x".repeat(200_000));
        Session::new().build(padding + RAMP, &format!("-DFACTOR={number}"));
    };
    let child = logging_child().env("SORREL_CACHE_DIR", folder()).env("SORREL_CACHE_SIZE", "1");
    child.run(|| (0..12).for_each(build));
    expect_starts(0, || build(11));
    let bytes: u64 = entries(&folder()).iter().map(|entry| entry.metadata().unwrap().len()).sum();
    assert!(bytes <= 1 << 20, "the cache holds {bytes} bytes");
}

#[test]
fn a_changed_new_or_shadowing_header_is_noticed() {
    let (session, root) = (Session::new(), scratch_folder());
    let (first, second) = (root.path().join("first one"), root.path().join("second"));
    let options = format!(r#"-I "{}" -I"{}""#, first.display(), second.display());
    let source = format!(
        "#include <factor.h>\n#if __has_include(<more.h>)\n#undef FACTOR\n#include <more.h>\n#endif\n{RAMP}"
    );
    let steps =
        [(&second, "factor.h"), (&second, "factor.h"), (&first, "factor.h"), (&second, "more.h")];
    for (factor, (folder, name)) in (2..).zip(steps) {
        fs::create_dir_all(folder).unwrap();
        fs::write(folder.join(name), format!("#define FACTOR {factor}\n")).unwrap();
        check_ramp(&session, &session.build(&source, &options), factor);
    }
}

#[test]
fn a_relative_include_follows_the_working_directory() {
    Child::new().run(|| {
        let session = Session::new();
        for factor in [6, 7] {
            let folder = scratch_folder();
            std::env::set_current_dir(&folder).unwrap();
            fs::write("factor.h", format!("#define FACTOR {factor}\n")).unwrap();
            check_ramp(
                &session,
                &session.build(format!("#include \"factor.h\"\n{RAMP}"), "-I ."),
                factor,
            );
        }
    });
}
