//! Names generated code for `perf`, which reads `/tmp/perf-PID.map`.

use sorrel_sys::sync::LazyLock;
use sorrel_sys::{environment, file, isolation, log, path};
use std::io::Write;

/// Records each function's address, size and name under `SORREL_PERF_MAP`. Returns whether it did.
pub fn record(functions: &[(usize, u64, &[u8])]) -> bool {
    static ENABLED: LazyLock<bool> = LazyLock::new(|| environment::flag("SORREL_PERF_MAP"));
    if !*ENABLED {
        return false;
    }
    let line = |(address, size, name): &(usize, u64, &[u8])| {
        format!("{address:x} {size:x} {}\n", name.escape_ascii())
    };
    let (path, text) = (path::profiler_map(), functions.iter().map(line).collect::<String>());
    let append = || {
        let mut map = file::private_options().append(true).create(true).open(&path)?;
        file::require_allowed_size(map.metadata()?.len() + text.len() as u64)?;
        map.write_all(text.as_bytes())
    };
    let complain = |error: &_| log(format_args!("{} cannot be written: {error}", path.display()));
    isolation::run(append).flatten().inspect_err(complain).is_ok()
}
