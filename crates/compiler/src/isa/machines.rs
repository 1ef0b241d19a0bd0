//! LLVM's target machines, which are slow to make and so are kept from job to job.

use crate::llvm::{Builder, Context, Machine};
use crate::{aarch64, x86};
use llvm_sys::target_machine::LLVMCodeGenOptLevel;
use sorrel_protocol::target::{Architecture, CpuTarget};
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
    let level = if optimise {
        LLVMCodeGenOptLevel::LLVMCodeGenLevelDefault
    } else {
        LLVMCodeGenOptLevel::LLVMCodeGenLevelNone
    };
    match target.level.architecture() {
        Architecture::X86_64 => x86::machine(target.level, level),
        Architecture::AArch64 => aarch64::machine(target.level, level),
    }
}

/// LLVM builds most of its tables when it meets its first function.
fn warmed_up(kind: Kind) -> Machine {
    let machine = machine(kind);
    Context::scope(|context| {
        let module = context.module();
        machine.adopt(module);
        let function = module.add_function("empty", context.void().function(&[]));
        Builder::at_end(function.append_block()).ret(None);
        super::tune(function, kind.0);
        drop(machine.object(module));
    });
    machine
}
