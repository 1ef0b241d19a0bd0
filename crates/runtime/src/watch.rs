//! Counts what the program does, if the `sorrel` command has started it. Otherwise each function
//! here does nothing. [`sorrel_protocol::watch`] describes the files.

use sorrel_protocol::job::SourceFile;
use sorrel_protocol::metadata::{CpuCode, Kernel, Remark};
pub use sorrel_protocol::watch::Counter;
use sorrel_protocol::watch::{self, Explanation, Mode, Row, Tally};
use sorrel_sys::file::LogFile;
use sorrel_sys::sync::{LazyLock, OnceLock};
use sorrel_sys::{environment, memory};
use std::sync::atomic::Ordering::Relaxed;

struct Files {
    tally: Tally<'static>,
    explanations: Option<LogFile>,
}

static FILES: LazyLock<Option<Files>> = LazyLock::new(|| {
    let folder = environment::path(watch::VARIABLE)?;
    // The folder is gone if this process has outlived the command.
    let words = memory::shared_words(&folder.join(watch::TALLY_FILE), watch::WORDS).ok()?;
    let wanted = Some(folder.join(watch::EXPLANATIONS_FILE)).filter(|path| path.is_file());
    Some(Files { tally: Tally(words), explanations: wanted.and_then(|it| LogFile::open(&it).ok()) })
});

pub fn count(counter: Counter) {
    if let Some(files) = &*FILES {
        files.tally.counter(counter).fetch_add(1, Relaxed);
    }
}

/// Takes back a [`count`] that has turned out not to be the program's own doing.
pub fn discount(counter: Counter) {
    if let Some(files) = &*FILES {
        files.tally.counter(counter).fetch_sub(1, Relaxed);
    }
}

/// Counts the launches of one compiled form of a kernel that runs in this process.
pub struct WatchedCode {
    files: &'static Files,
    explanation: Explanation,
    row: OnceLock<Option<Row<'static>>>,
}

/// The kernel counts as running until this is dropped.
pub struct Running(Row<'static>);

impl WatchedCode {
    pub fn new(kernel: &Kernel, code: &CpuCode) -> Option<Self> {
        let files = FILES.as_ref()?;
        let explanation = Explanation {
            kernel: kernel.name.clone(),
            code: code.clone(),
            remarks: kernel.remarks.clone(),
            lines: Vec::new(),
        };
        Some(Self { files, explanation, row: OnceLock::new() })
    }

    pub fn begin(&self, sources: &[SourceFile]) -> Option<Running> {
        let row = (*self.row.get_or_init(|| {
            self.files.explanations.iter().for_each(|file| self.explain(file, sources));
            self.files.tally.row(&self.explanation.kernel, Mode::of(&self.explanation.code))
        }))?;
        row.begin();
        Some(Running(row))
    }

    fn explain(&self, file: &LogFile, sources: &[SourceFile]) {
        let quote = |remark: &Remark| {
            let (name, number) = remark.location.clone()?;
            let source = sources.iter().find(|source| source.name == name)?;
            let line =
                source.bytes.split(|&byte| byte == b'\n').nth(number.checked_sub(1)? as usize)?;
            Some((name, number, String::from_utf8_lossy(line).into_owned()))
        };
        let lines = self.explanation.remarks.iter().filter_map(quote).collect();
        if let Ok(mut line) = serde_json::to_vec(&Explanation { lines, ..self.explanation.clone() })
        {
            line.push(b'\n');
            // A full disk is no reason to fail the launch.
            let _ = file.append(&line);
        }
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        self.0.end();
    }
}
