//! The one list of the code generators.

use crate::generator::CodeGenerator;
use crate::{cpu, cuda, isa, vulkan};
use sorrel_protocol::job::Job;
use sorrel_protocol::target::Generator;

/// What the generators keep from one job to the next.
#[derive(Default)]
pub struct Generators {
    cpu: isa::Machines,
}

impl Generators {
    pub fn start<'a>(&'a mut self, job: &'a Job) -> Box<dyn CodeGenerator + 'a> {
        match job.target.generator {
            Generator::Cpu(target) => {
                Box::new(cpu::ObjectGenerator::new(job, target, &mut self.cpu))
            }
            Generator::Cuda { sm } => Box::new(cuda::PtxGenerator::new(job, sm)),
            Generator::Vulkan(target) => Box::new(vulkan::ShaderGenerator::new(job, target)),
        }
    }
}
