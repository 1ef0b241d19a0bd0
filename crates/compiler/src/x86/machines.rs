//! LLVM's target machines, which are slow to make and so are kept from job to job.

use crate::llvm::{AttributeOwner, Builder, Context, Machine, Value};
use llvm_sys::target_machine::LLVMCodeGenOptLevel;
use sorrel_protocol::target::{CpuTarget, CpuVendor, SimdLevel};
use std::collections::HashMap;
use std::thread::{self, JoinHandle};

/// A target, and whether to optimise.
type Kind = (CpuTarget, bool);

#[derive(Default)]
pub struct Machines {
    ready: HashMap<Kind, Machine>,
    coming: HashMap<Kind, JoinHandle<Machine>>,
}

impl Machines {
    /// Starts on a machine while the front end runs. A first build then takes a fifth less.
    pub fn prepare(&mut self, target: CpuTarget, optimise: bool) {
        let kind = (target, optimise);
        if !self.ready.contains_key(&kind)
            && !self.coming.contains_key(&kind)
            && let Ok(maker) = thread::Builder::new().spawn(move || warmed_up(kind))
        {
            self.coming.insert(kind, maker);
        }
    }

    pub fn get(&mut self, target: CpuTarget, optimise: bool) -> &Machine {
        let kind = (target, optimise);
        let made = self.coming.remove(&kind).and_then(|maker| maker.join().ok());
        self.ready.entry(kind).or_insert_with(|| made.unwrap_or_else(|| machine(kind)))
    }
}

/// The code follows the feature level and not the model, so a CPU that LLVM has never heard of works.
fn machine((target, optimise): Kind) -> Machine {
    let cpu = match target.level {
        SimdLevel::Sse42 => "x86-64-v2",
        SimdLevel::Avx2 => "x86-64-v3",
        SimdLevel::Avx512 => "x86-64-v4",
    };
    let level = if optimise {
        LLVMCodeGenOptLevel::LLVMCodeGenLevelDefault
    } else {
        LLVMCodeGenOptLevel::LLVMCodeGenLevelNone
    };
    Machine::new("x86_64-unknown-linux-gnu", cpu, "", level)
}

/// LLVM builds most of its tables when it meets its first function.
fn warmed_up(kind: Kind) -> Machine {
    let machine = machine(kind);
    Context::scope(|context| {
        let module = context.module();
        machine.adopt(module);
        let function = module.add_function("empty", context.void().function(&[]));
        Builder::at_end(function.append_block()).ret(None);
        tune(function, kind.0);
        drop(machine.object(module));
    });
    machine
}

/// Sets the scheduling model and the vector width of a function.
pub fn tune(function: Value, target: CpuTarget) {
    let model = match (target.vendor, target.level) {
        (CpuVendor::Amd, SimdLevel::Avx512) => "znver4",
        (CpuVendor::Amd, SimdLevel::Avx2) => "znver3",
        (CpuVendor::Intel, SimdLevel::Avx512) => "icelake-server",
        (CpuVendor::Intel, SimdLevel::Avx2) => "skylake",
        _ => "generic",
    };
    function.set_property("tune-cpu", model);
    function.set_property("prefer-vector-width", "512");
    function.set_property("min-legal-vector-width", "512");
    function.add_attribute(AttributeOwner::Function, "nounwind");
}
