//! What a module may declare. Extensions need no check of their own: whatever one adds comes with a
//! capability, an instruction or a hint that is safe to ignore.

use crate::error::{Result, bail, ensure};
use crate::parse::Instruction;
use rspirv::spirv::{AddressingModel, Capability, MemoryModel};

/// DPC++ declares these for decorations that are only hints. Khronos's headers do not list them.
const DPCPP_HINTS: [u32; 2] = [
    6093, // FastCompositeINTEL
    6146, // GlobalVariableDecorationsINTEL
];

pub fn check(number: u32) -> Result<()> {
    match Capability::from_u32(number) {
        Some(Capability::Shader) => {
            bail!(
                "the capability Shader marks a Vulkan or OpenGL shader, and OpenCL needs the capability Kernel"
            )
        }
        Some(capability) => {
            ensure!(is_supported(capability), "Sorrel lacks the capability {capability:?}")
        }
        None => ensure!(
            DPCPP_HINTS.contains(&number),
            "Sorrel lacks the capability with number {number}"
        ),
    }
    Ok(())
}

pub fn check_memory_model(instruction: &Instruction) -> Result<()> {
    match AddressingModel::from_u32(instruction.word(0)?) {
        Some(AddressingModel::Physical64) => {}
        Some(AddressingModel::Physical32) => {
            bail!(
                "the addressing model is Physical32, and Sorrel's pointers have 64 bits: compile for spirv64"
            )
        }
        _ => bail!("OpenCL needs the addressing model Physical64"),
    }
    ensure!(
        instruction.word(1)? == MemoryModel::OpenCL as u32,
        "OpenCL needs the memory model OpenCL"
    );
    Ok(())
}

fn is_supported(capability: Capability) -> bool {
    use Capability as C;
    matches!(
        capability,
        C::Addresses | C::Linkage | C::Kernel | C::Vector16 | C::Float16Buffer | C::Float16 | C::Float64
            | C::Int8 | C::Int16 | C::Int64 | C::Int64Atomics | C::GenericPointer
            | C::ImageBasic | C::ImageReadWrite | C::LiteralSampler | C::Sampled1D | C::Image1D
            | C::ImageMipmap | C::SampledBuffer | C::ImageBuffer | C::Pipes | C::DeviceEnqueue | C::Groups | C::SubgroupDispatch
            | C::GroupNonUniform | C::GroupNonUniformVote | C::GroupNonUniformArithmetic
            | C::GroupNonUniformBallot | C::GroupNonUniformShuffle | C::GroupNonUniformShuffleRelative
            | C::GroupNonUniformClustered | C::GroupNonUniformRotateKHR | C::GroupUniformArithmeticKHR
            | C::AtomicFloat16AddEXT | C::AtomicFloat32AddEXT | C::AtomicFloat64AddEXT
            | C::AtomicFloat16MinMaxEXT | C::AtomicFloat32MinMaxEXT | C::AtomicFloat64MinMaxEXT
            | C::DotProduct | C::DotProductInputAll | C::DotProductInput4x8Bit | C::DotProductInput4x8BitPacked
            | C::BitInstructions | C::ExpectAssumeKHR | C::UntypedPointersKHR | C::FMAKHR
            | C::DenormPreserve | C::SignedZeroInfNanPreserve | C::RoundingModeRTE | C::FloatControls2
            | C::SubgroupShuffleINTEL | C::SubgroupBufferBlockIOINTEL | C::SubgroupBufferPrefetchINTEL
            | C::FPFastMathModeINTEL | C::MemoryAccessAliasingINTEL | C::ArbitraryPrecisionIntegersALTERA
            | C::USMStorageClassesALTERA | C::LongCompositesINTEL | C::BFloat16ConversionINTEL
            | C::SplitBarrierINTEL | C::ArithmeticFenceEXT | C::ShaderClockKHR | C::CooperativeMatrixKHR
            // These bring nothing but hints.
            | C::UniformDecoration | C::OptNoneEXT | C::UnstructuredLoopControlsINTEL | C::DebugInfoModuleINTEL
            | C::KernelAttributesINTEL | C::CacheControlsINTEL | C::RegisterLimitsINTEL
            | C::RuntimeAlignedAttributeALTERA | C::FPGABufferLocationALTERA | C::FPGALoopControlsALTERA
            | C::FPGAMemoryAttributesALTERA | C::FPGAMemoryAccessesALTERA | C::GlobalVariableHostAccessINTEL
    )
}
