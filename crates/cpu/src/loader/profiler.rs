//! Names generated code for `perf`, which reads `/tmp/perf-PID.map`.

use sorrel_sys::{environment, log};
use std::fs::OpenOptions;
use std::io::Write;
use std::os::unix::fs::OpenOptionsExt;
use std::sync::LazyLock;

/// Records each function's address, size and name under `SORREL_PERF_MAP`. Returns whether it did.
pub fn record(functions: &[(usize, u64, &[u8])]) -> bool {
    static ENABLED: LazyLock<bool> = LazyLock::new(|| environment::flag("SORREL_PERF_MAP"));
    if !*ENABLED {
        return false;
    }
    let line = |(address, size, name): &(usize, u64, &[u8])| {
        format!("{address:x} {size:x} {}\n", name.escape_ascii())
    };
    let path = format!("/tmp/perf-{}.map", std::process::id());
    let mut options = OpenOptions::new();
    options.append(true).create(true).mode(0o600).custom_flags(libc::O_NOFOLLOW);
    (options.open(&path))
        .and_then(|mut file| {
            file.write_all(functions.iter().map(line).collect::<String>().as_bytes())
        })
        .inspect_err(|error| log(format_args!("{path} cannot be written: {error}")))
        .is_ok()
}
