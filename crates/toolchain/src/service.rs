//! Gets a job's output: from the cache if it is there, else from a compiler.

use crate::cache::{Cache, Key};
use crate::client::Failure;
use crate::installation::{compiler_build, toolchain};
use crate::limits::Limits;
use crate::pool::Lease;
use serde::{Deserialize, Serialize};
use sorrel_protocol::job::{Dependency, Effort, Goal, Job, Output};
use sorrel_sys::sync::LazyLock;
use sorrel_sys::{isolation, log};
use std::borrow::Borrow;
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

#[derive(Serialize, Deserialize)]
struct Entry {
    output: Output,
    /// The limits that forced low effort. Under others, the job deserves a new try.
    forced_by: Option<Limits>,
}

/// Does a job. Any failure, the compiler's own too, is an output with a log and no product.
pub fn build(job: &Job) -> Output {
    build_in(CacheSlot::of(job), || job)
}

/// As [`build`], for a job that is made only if its slot is empty.
pub(crate) fn build_in<J: Borrow<Job>>(
    slot: Option<CacheSlot>,
    job: impl FnOnce() -> J + Send,
) -> Output {
    let Some(slot) = slot else {
        return with_lease(|lease| compile(job().borrow(), lease).output);
    };
    if let Ok(Some(output)) = isolation::run(|| slot.load()) {
        return output;
    }
    with_lease(|lease| {
        let _claim = slot.cache.claim(&slot.anywhere);
        // Whoever held the claim before us may have been doing the same job.
        slot.load().unwrap_or_else(|| {
            let entry = compile(job().borrow(), lease);
            slot.store(&entry);
            entry.output
        })
    })
}

/// Does a job whose cached output has proved useless, and replaces that.
pub fn rebuild(job: &Job) -> Output {
    rebuild_in(CacheSlot::of(job), job)
}

pub(crate) fn rebuild_in(slot: Option<CacheSlot>, job: &Job) -> Output {
    with_lease(|lease| {
        let entry = compile(job, lease);
        slot.inspect(|slot| slot.store(&entry));
        entry.output
    })
}

fn with_lease(work: impl FnOnce(&mut Lease) -> Output + Send) -> Output {
    Lease::with(work).unwrap_or_else(failed)
}

fn failed(failure: Failure) -> Output {
    Output { log: format!("error: {failure}\n"), ..Output::default() }
}

static IS_COLD_RUN: AtomicBool = AtomicBool::new(false);

/// Whether this process has needed code, other than a variant, that was not in the cache.
pub fn is_cold_run() -> bool {
    IS_COLD_RUN.load(Relaxed)
}

fn compile(job: &Job, lease: &mut Lease) -> Entry {
    IS_COLD_RUN.fetch_or(!matches!(job.goal, Goal::Specialised(_)), Relaxed);
    let limits = Limits::configured();
    match lease.run(job, limits) {
        Err(limit @ (Failure::Time(_) | Failure::Stuck(_) | Failure::Memory(_)))
            if job.effort == Effort::Full =>
        {
            let cheaper = Job { effort: Effort::Low, ..job.clone() };
            let mut output = lease.run(&cheaper, limits).unwrap_or_else(failed);
            let note = format!("warning: {limit}; trying again with cheaper optimisation\n");
            output.log.insert_str(0, &note);
            // A compiler that was stopped or starved says nothing about the job.
            output.cacheable &= !matches!(limit, Failure::Stuck(_));
            Entry { output, forced_by: Some(limits) }
        }
        result => Entry { output: result.unwrap_or_else(failed), forced_by: None },
    }
}

/// The process's cache, unless it is off.
pub(crate) fn cache() -> Option<&'static Cache> {
    static CACHE: LazyLock<Option<Cache>> = LazyLock::new(|| {
        let opened = Cache::open().inspect_err(|why| log(format_args!("no cache: {why}")));
        opened.ok().filter(|cache| cache.limit() > 0 && !compiler_build().is_empty())
    });
    CACHE.as_ref()
}

/// A job's place in the cache.
pub(crate) struct CacheSlot<'a> {
    cache: &'static Cache,
    directory: &'a Path,
    /// The key of an output that depends on no file, and so holds in any working directory.
    anywhere: Key,
    here: Key,
}

impl<'a> CacheSlot<'a> {
    fn of(job: &'a Job) -> Option<Self> {
        let cache = cache()?;
        let Job { inputs, options, target, goal, effort, directory, listing } = job;
        let facts = (toolchain(), inputs, options, target, goal, effort, listing);
        let anywhere = blake3::hash(&postcard::to_stdvec(&facts).ok()?);
        let directory = directory.as_deref().unwrap_or(Path::new(""));
        let here =
            blake3::keyed_hash(anywhere.as_bytes(), directory.as_os_str().as_encoded_bytes());
        Some(Self { cache, directory, anywhere, here })
    }

    /// The slot of a job that reads no file.
    pub fn anywhere(cache: &'static Cache, key: Key) -> Self {
        Self { cache, directory: Path::new(""), anywhere: key, here: key }
    }

    pub fn load(&self) -> Option<Output> {
        let here = || (self.here != self.anywhere).then(|| self.cache.load(&self.here))?;
        let bytes = self.cache.load(&self.anywhere).or_else(here)?;
        let Entry { output, forced_by } = postcard::from_bytes(&bytes).ok()?;
        let current = forced_by.is_none_or(|limits| limits == Limits::configured())
            && output.dependencies.iter().all(|dependency| self.unchanged(dependency));
        current.then_some(output)
    }

    fn unchanged(&self, dependency: &Dependency) -> bool {
        let path = self.directory.join(&dependency.path);
        match dependency.hash {
            None => !path.exists(),
            Some(hash) => {
                path.is_file() && std::fs::read(path).is_ok_and(|now| blake3::hash(&now) == hash)
            }
        }
    }

    fn store(&self, entry: &Entry) {
        if !entry.output.cacheable || entry.output.product.is_none() {
            return;
        }
        let key = if entry.output.dependencies.is_empty() { &self.anywhere } else { &self.here };
        let bytes = postcard::to_stdvec(entry).map_err(std::io::Error::other);
        if let Err(error) = bytes.and_then(|bytes| self.cache.store(key, &bytes)) {
            let folder = self.cache.folder().display();
            log(format_args!("the build was not cached in {folder}: {error}"));
        }
    }
}
