//! Where findings go: each new one to standard error, and all to the file of `SORREL_CHECK_LOG`.

use sorrel_protocol::check::{Finding, Kind, Occurrence};
use sorrel_sys::file::LogFile;
use sorrel_sys::sync::{LazyLock, Mutex};
use sorrel_sys::{console, environment};
use std::collections::BTreeSet;

/// A kernel, a line, a kind of fault and an object.
type Fault = (String, String, Kind, Option<String>);

/// A line that races with many others is printed once. The log has each pair.
static PRINTED: Mutex<BTreeSet<Fault>> = Mutex::new(BTreeSet::new());

static LOG: LazyLock<Option<LogFile>> = LazyLock::new(|| {
    let path = environment::path("SORREL_CHECK_LOG")?;
    let complain = |error: &_| note(&format!("SORREL_CHECK_LOG={path:?} is ignored: {error}"));
    LogFile::open(&path).inspect_err(complain).ok()
});

pub fn report(finding: &Finding) {
    if let (Some(file), Ok(mut line)) = (LOG.as_ref(), serde_json::to_vec(finding)) {
        line.push(b'\n');
        let _ = file.append(&line);
    }
    let (kernel, line, kind, object, _) = finding.identity();
    if PRINTED.lock().insert((kernel, line, kind, object)) {
        let mut lines =
            vec![format!("sorrel: {} in kernel '{}'", finding.kind.title(), finding.kernel)];
        lines.extend([&finding.place].into_iter().chain(&finding.other).flat_map(place_lines));
        if finding.count > 1 {
            lines.push(format!("  This happened {} times in the launch.", finding.count));
        }
        print(&lines);
    }
}

pub fn note(text: &str) {
    print(&[format!("sorrel: {text}")]);
}

fn place_lines(place: &Occurrence) -> [String; 2] {
    let [x, y, z] = place.work_item;
    let text = place.text.as_ref().map_or(String::new(), |text| format!(": {text}"));
    [
        format!("  work-item ({x}, {y}, {z}) {}", place.action),
        format!("    at {}{text}", place.position()),
    ]
}

/// Names and source text are the user's, and must not steer the terminal.
fn print(lines: &[String]) {
    let text: String =
        lines.iter().map(|line| line.replace(char::is_control, " ") + "\n").collect();
    console::print_error(text.as_bytes());
}
