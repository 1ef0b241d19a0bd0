//! What every check does: it builds a kernel, runs it over some buffers, and compares the results.

use anyhow::{Result, anyhow, bail};
use bytemuck::Pod;
use sorrel_client::{Argument, Context, Device, Error, Kernel, Memory, Program, Queue};
use std::fmt::Debug;

pub struct Rig {
    pub device: Device,
    pub context: Context,
    pub queue: Queue,
}

impl Rig {
    pub fn new(device: Device) -> Result<Self> {
        let context = Context::new(device)?;
        Ok(Self { device, queue: context.queue()?, context })
    }

    pub fn build(&self, source: &str, options: &str) -> Result<Program> {
        let built = self.context.source_program(source)?.build(&format!("-cl-std=CL3.0 {options}"));
        built.map_err(|error| match error {
            Error::Build { log, .. } => anyhow!("the build failed: {log}"),
            other => other.into(),
        })
    }

    pub fn buffer<T: Pod>(&self, values: &[T]) -> Result<Memory> {
        let memory = self.context.buffer(size_of_val(values))?;
        self.queue.write(&memory, bytemuck::cast_slice(values))?;
        Ok(memory)
    }

    pub fn read<T: Pod>(&self, memory: &Memory, length: usize) -> Result<Vec<T>> {
        let mut values = vec![T::zeroed(); length];
        self.queue.read(memory, bytemuck::cast_slice_mut(&mut values))?;
        Ok(values)
    }

    /// Runs a kernel whose first argument is a zeroed buffer of `length` results, and gives those.
    pub fn run<T: Pod>(
        &self,
        kernel: &Kernel,
        length: usize,
        inputs: &[&Memory],
        [global, local]: [&[usize]; 2],
    ) -> Result<Vec<T>> {
        let results = self.buffer(&vec![T::zeroed(); length])?;
        for (index, memory) in (0..).zip([&results].into_iter().chain(inputs.iter().copied())) {
            kernel.set(index, Argument::Memory(memory))?;
        }
        self.queue.launch(kernel, global, local)?;
        self.read(&results, length)
    }
}

/// Fails at the first result that is not what `right` gives for its index.
pub fn compare<T: PartialEq + Debug>(
    what: &str,
    results: &[T],
    mut right: impl FnMut(usize) -> T,
) -> Result<()> {
    for (index, result) in results.iter().enumerate() {
        let right = right(index);
        if *result != right {
            bail!("{what}: result {index} is {result:?}, and should be {right:?}");
        }
    }
    Ok(())
}

/// The same numbers on every run.
pub fn random<T>(length: usize, mut make: impl FnMut(&mut fastrand::Rng) -> T) -> Vec<T> {
    let mut source = fastrand::Rng::with_seed(length as u64);
    (0..length).map(|_| make(&mut source)).collect()
}
