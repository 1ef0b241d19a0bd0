//! The jobs that make more code from a program that has been built.
//!
//! A program may have thousands of kernels, and each asks the cache for its own code. So the program
//! is hashed once, and is copied only into a job that must go to a compiler.

use crate::cache::Key;
use crate::installation::toolchain;
use crate::service::{self, CacheSlot};
use serde::Serialize;
use serde::de::DeserializeOwned;
use sorrel_protocol::job::{Goal, Input, Job, Module, Output, Product};
use sorrel_protocol::options::Options;
use sorrel_protocol::target::Target;
use sorrel_sys::isolation;
use sorrel_sys::sync::OnceLock;
use std::sync::Arc;

pub struct ProgramJobs {
    product: Arc<Product>,
    options: Options,
    target: Target,
    key: OnceLock<Option<Key>>,
}

/// What an entry of the cache holds for the program.
#[derive(Serialize)]
enum Subject<'a> {
    Output(&'a Goal),
    Note(&'a str),
}

impl ProgramJobs {
    pub fn new(product: &Arc<Product>, options: &Options, target: &Target) -> Self {
        // These are for the front end. Without them, a program and its binary share their code.
        let options = Options {
            macros: Vec::new(),
            include_folders: Vec::new(),
            silenced_warnings: Vec::new(),
            no_warnings: false,
            warnings_are_errors: false,
            single_precision_constant: false,
            spir: false,
            ..options.clone()
        };
        Self { product: product.clone(), options, target: target.clone(), key: OnceLock::new() }
    }

    pub fn product(&self) -> &Arc<Product> {
        &self.product
    }

    /// As [`crate::build`].
    pub fn build(&self, goal: &Goal) -> Output {
        service::build_in(self.slot(goal), || self.job(goal))
    }

    /// As [`crate::rebuild`].
    pub fn rebuild(&self, goal: &Goal) -> Output {
        service::rebuild_in(self.slot(goal), &self.job(goal))
    }

    /// The output for a goal, if the cache has it.
    pub fn cached(&self, goal: &Goal) -> Option<Output> {
        let slot = self.slot(goal)?;
        isolation::run(|| slot.load()).ok()?
    }

    /// What this run or an earlier one has noted about a kernel.
    pub fn note<T: DeserializeOwned>(&self, kernel: &str) -> Option<T> {
        let (cache, key) = (service::cache()?, self.key(Subject::Note(kernel))?);
        postcard::from_bytes(&isolation::run(|| cache.load(&key)).ok()??).ok()
    }

    /// Replaces the note about a kernel, if the cache can be written.
    pub fn set_note(&self, kernel: &str, note: &impl Serialize) {
        if let Some(cache) = service::cache()
            && let Some(key) = self.key(Subject::Note(kernel))
            && let Ok(bytes) = postcard::to_stdvec(note)
        {
            // A note that is lost costs a later run some speed, and nothing else.
            let _ = isolation::run(|| cache.store(&key, &bytes));
        }
    }

    fn job(&self, goal: &Goal) -> Job {
        let module = Module { bitcode: self.product.module.bitcode.clone(), sources: Vec::new() };
        let inputs = vec![Input::Module(module)];
        Job::new(inputs, self.options.clone(), self.target.clone(), goal.clone())
    }

    fn slot(&self, goal: &Goal) -> Option<CacheSlot<'static>> {
        Some(CacheSlot::anywhere(service::cache()?, self.key(Subject::Output(goal))?))
    }

    fn key(&self, subject: Subject) -> Option<Key> {
        let program = (*self.key.get_or_init(|| {
            let facts = postcard::to_stdvec(&(toolchain(), &self.options, &self.target)).ok()?;
            Some(blake3::keyed_hash(blake3::hash(&facts).as_bytes(), &self.product.module.bitcode))
        }))?;
        Some(blake3::keyed_hash(program.as_bytes(), &postcard::to_stdvec(&subject).ok()?))
    }
}
