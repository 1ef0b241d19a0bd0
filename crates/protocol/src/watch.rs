//! What the driver tells the `sorrel` command that has started the program.
//!
//! The command makes a folder and names it in [`VARIABLE`]. Each process of the program maps the
//! folder's [`TALLY_FILE`] and counts in it. A count costs no system call, and is still there after
//! a crash, so the command can name the running kernel though the driver handles no signal.

use crate::metadata::{CpuCode, Remark};
use serde::{Deserialize, Serialize};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

pub const VARIABLE: &str = "SORREL_WATCH";
/// It starts as [`WORDS`] words of zero.
pub const TALLY_FILE: &str = "tally";
/// If the command has made this file, it gets an [`Explanation`] on each line, as JSON.
pub const EXPLANATIONS_FILE: &str = "explanations";

/// darktable, with some 300 kernels, is the largest program that we know.
const ROWS: usize = 1024;
const ROW_WORDS: usize = 32;
pub const WORDS: usize = ROWS * ROW_WORDS;

/// The first row holds these counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Counter {
    /// The program has listed devices of this type.
    AskedDefault,
    AskedCpu,
    AskedGpu,
    AskedAccelerator,
    AskedAll,
    /// It has been given a device that calls itself a GPU, or one that does not.
    GivenGpu,
    GivenCpu,
    /// It has read a device's type, or the vendor of the platform or of a device.
    ReadType,
    ReadVendor,
    Contexts,
    Builds,
    FailedBuilds,
}

/// How a kernel's code for the host's cores runs its work-items.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Mode {
    Vector,
    Scalar,
    Fibers,
}

impl Mode {
    const ALL: [Self; 3] = [Self::Vector, Self::Scalar, Self::Fibers];

    pub fn of(code: &CpuCode) -> Self {
        match code.lanes {
            _ if code.uses_fibers => Self::Fibers,
            0 | 1 => Self::Scalar,
            _ => Self::Vector,
        }
    }
}

/// The optimiser's remarks on code that has begun to run.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Explanation {
    pub kernel: String,
    pub code: CpuCode,
    pub remarks: Vec<Remark>,
    /// The file, number and text of each line that a remark is about and that is not on disk.
    pub lines: Vec<(String, u32, String)>,
}

/// The words of the file.
#[derive(Clone, Copy)]
pub struct Tally<'a>(pub &'a [AtomicU64]);

/// The counts of one kernel's name in one [`Mode`].
#[derive(Clone, Copy)]
pub struct Row<'a>(&'a [AtomicU64]);

// The words of a row. A free row's key is 0, and the name's end is padded with zeros.
const KEY: usize = 0;
const MODE: usize = 1;
const BEGUN: usize = 2;
const ENDED: usize = 3;
const NAME: usize = 4;

impl<'a> Tally<'a> {
    pub fn counter(self, counter: Counter) -> &'a AtomicU64 {
        &self.0[counter as usize]
    }

    pub fn get(self, counter: Counter) -> u64 {
        self.counter(counter).load(Relaxed)
    }

    fn all_rows(self) -> impl Iterator<Item = Row<'a>> + Clone {
        self.0.chunks_exact(ROW_WORDS).skip(1).map(Row)
    }

    pub fn rows(self) -> impl Iterator<Item = Row<'a>> {
        self.all_rows().filter(|row| row.launches() > 0)
    }

    /// Finds or takes a kernel's row. `None` if all are taken by others.
    pub fn row(self, name: &str, mode: Mode) -> Option<Row<'a>> {
        let mut hasher = DefaultHasher::new();
        (name, mode).hash(&mut hasher);
        let key = hasher.finish().max(1);
        let takes = |row: &Row| match row.0[KEY].compare_exchange(0, key, Relaxed, Relaxed) {
            Ok(_) => true,
            Err(owner) => owner == key,
        };
        let row = self.all_rows().find(takes)?;
        row.0[MODE].store(mode as u64, Relaxed);
        for (word, part) in row.0[NAME..].iter().zip(kept_part(name).as_bytes().chunks(8)) {
            let mut bytes = [0; 8];
            bytes[..part.len()].copy_from_slice(part);
            word.store(u64::from_le_bytes(bytes), Relaxed);
        }
        Some(row)
    }
}

/// As much of a kernel's name as a row holds.
pub fn kept_part(name: &str) -> &str {
    &name[..name.floor_char_boundary(8 * (ROW_WORDS - NAME))]
}

impl Row<'_> {
    pub fn begin(self) {
        self.0[BEGUN].fetch_add(1, Relaxed);
    }

    pub fn end(self) {
        self.0[ENDED].fetch_add(1, Relaxed);
    }

    pub fn launches(self) -> u64 {
        self.0[BEGUN].load(Relaxed)
    }

    pub fn is_running(self) -> bool {
        self.launches() > self.0[ENDED].load(Relaxed)
    }

    pub fn mode(self) -> Mode {
        Mode::ALL[self.0[MODE].load(Relaxed) as usize % Mode::ALL.len()]
    }

    pub fn name(self) -> String {
        let bytes = self.0[NAME..].iter().flat_map(|word| word.load(Relaxed).to_le_bytes());
        String::from_utf8_lossy(&bytes.take_while(|&byte| byte != 0).collect::<Vec<_>>()).into()
    }
}

#[cfg(test)]
mod tests {
    use super::{Mode, ROWS, Tally, WORDS, kept_part};
    use std::sync::atomic::AtomicU64;

    fn zeros() -> Vec<AtomicU64> {
        (0..WORDS).map(|_| AtomicU64::new(0)).collect()
    }

    #[test]
    fn launches_add_up_by_name_and_mode() {
        let (words, long) = (zeros(), format!("x{}", "é".repeat(300)));
        let tally = Tally(&words);
        for (name, mode) in [("a", Mode::Vector), (&long, Mode::Fibers), ("a", Mode::Vector)] {
            let row = tally.row(name, mode).unwrap();
            row.begin();
            row.end();
        }
        tally.row("a", Mode::Scalar).unwrap().begin();
        let rows = tally.rows().map(|it| (it.name(), it.mode(), it.launches(), it.is_running()));
        let expected = [
            ("a".into(), Mode::Vector, 2, false),
            (kept_part(&long).into(), Mode::Fibers, 1, false),
            ("a".into(), Mode::Scalar, 1, true),
        ];
        assert_eq!(rows.collect::<Vec<_>>(), expected);
    }

    #[test]
    fn a_full_tally_still_finds_its_own_rows() {
        let words = zeros();
        let has_row =
            |number: &usize| Tally(&words).row(&number.to_string(), Mode::Vector).is_some();
        assert_eq!((0..2 * ROWS).filter(has_row).count(), ROWS - 1);
        assert!(has_row(&7));
    }
}
