//! The files that Clang sees: the program's own, the built-in headers, and those on disk.

use crate::llvm::clang::{Entry, Host};
use sorrel_protocol::job::{Dependency, Job};
use sorrel_sys::file::{self, Identity};
use std::collections::HashMap;
use std::path::{Component, Path, PathBuf};
use std::{fs, io};

/// A broken program can draw millions of warnings, and nobody reads that far.
const MAX_LOG_BYTES: usize = 1 << 20;

const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

struct Node {
    identity: u64,
    /// A file's bytes and a final zero, or `None` for a folder.
    contents: Option<Vec<u8>>,
}

pub struct Files<'a> {
    job: &'a Job,
    /// Every path that was given or looked for. `None` means that nothing is there.
    known: HashMap<PathBuf, Option<Node>>,
    /// So that `#pragma once` knows a file under each of its names.
    identities: HashMap<Identity, u64>,
    pub dependencies: Vec<Dependency>,
    pub log: Vec<u8>,
}

impl<'a> Files<'a> {
    pub fn new(job: &'a Job) -> Self {
        let (known, identities) = (HashMap::new(), HashMap::new());
        let mut files = Files { job, known, identities, dependencies: Vec::new(), log: Vec::new() };
        job.options.include_folders.iter().for_each(|folder| files.add_folder(&tidy(folder)));
        files
    }

    /// Adds a file that hides any of its name on disk. The first of one name wins.
    pub fn add(&mut self, path: &Path, bytes: &[u8]) {
        let path = tidy(path);
        path.ancestors().skip(1).for_each(|folder| self.add_folder(folder));
        let node = Node { identity: self.new_identity(), contents: Some(terminated(bytes)) };
        self.known.entry(path).or_insert(Some(node));
    }

    /// Clang asks for no file in a folder that is missing, and the cache must hear of each.
    fn add_folder(&mut self, path: &Path) {
        let node = Node { identity: self.new_identity(), contents: None };
        self.known.entry(path.into()).or_insert(Some(node));
    }

    fn new_identity(&self) -> u64 {
        self.known.len() as u64 + 1
    }

    fn read(&mut self, path: &Path) -> Option<Node> {
        if path.is_relative() && self.job.directory.is_none() {
            return None;
        }
        let path = self.job.directory.as_deref().unwrap_or(Path::new("/")).join(path);
        let node = self.read_from_disk(&path).ok();
        if node.is_none() {
            self.dependencies.push(Dependency { path, hash: None });
        }
        node
    }

    fn read_from_disk(&mut self, path: &Path) -> io::Result<Node> {
        let facts = fs::metadata(path)?;
        let fresh = self.new_identity();
        let identity = *self.identities.entry(file::identity_at(path, &facts)?).or_insert(fresh);
        if facts.is_dir() {
            return Ok(Node { identity, contents: None });
        }
        // A pipe or a device may never end.
        if !facts.is_file() {
            return Err(io::ErrorKind::InvalidInput.into());
        }
        let bytes = fs::read(path)?;
        let hash = Some(*blake3::hash(&bytes).as_bytes());
        self.dependencies.push(Dependency { path: path.into(), hash });
        Ok(Node { identity, contents: Some(terminated(&bytes)) })
    }
}

impl Host for Files<'_> {
    const MAX_TOKENS: u64 = 8_000_000;
    const MAX_STACK_BYTES: u64 = 16 << 20;

    fn open(&mut self, path: &Path) -> Entry<'_> {
        let path = tidy(path);
        if !self.known.contains_key(&path) {
            let node = self.read(&path);
            self.known.insert(path.clone(), node);
        }
        match &self.known[&path] {
            None => Entry::Missing,
            &Some(Node { identity, contents: None }) => Entry::Folder { identity },
            &Some(Node { identity, contents: Some(ref contents) }) => {
                Entry::File { identity, contents }
            }
        }
    }

    fn log(&mut self, text: &[u8]) {
        if self.log.len() < MAX_LOG_BYTES {
            self.log.extend(text);
            if self.log.len() >= MAX_LOG_BYTES {
                self.log.extend(b"\nnote: the log is cut here; -w leaves out the warnings\n");
            }
        }
    }

    fn clear_log(&mut self) {
        self.log.clear();
    }

    fn refuse(&mut self, reason: &str) -> ! {
        crate::abandon_job(format!("{}{reason}\n", String::from_utf8_lossy(&self.log)))
    }
}

fn tidy(path: &Path) -> PathBuf {
    path.components().filter(|part| *part != Component::CurDir).collect()
}

/// A program that is several files joined has each one's byte order mark, at the start of a line.
fn terminated(bytes: &[u8]) -> Vec<u8> {
    let mut text = Vec::with_capacity(bytes.len() + 2);
    for line in bytes.split_inclusive(|&byte| byte == b'\n') {
        text.extend_from_slice(line.strip_prefix(BYTE_ORDER_MARK).unwrap_or(line));
    }
    // Clang finds a column on a file's last line by scanning, which takes quadratic time on a program
    // that is one long line.
    text.extend(b"\n\0");
    text
}
