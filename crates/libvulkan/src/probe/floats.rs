//! Finds out what Vulkan leaves open: whether `Fma` rounds once, and whether denormals survive.

use crate::{Buffer, Gpu};
use ash::prelude::VkResult;
use ash::vk;
use rspirv::binary::Assemble;
use rspirv::dr::{Builder, Error, Operand};
use rspirv::spirv::{self, Capability, Decoration, ExecutionMode, MemoryAccess, StorageClass};
use sorrel_protocol::shader::Shape;
use sorrel_protocol::target::{FloatControls, VulkanTarget};

/// The shader works on slots of 8 bytes. It stores `fma(s[0], s[0], s[1])` in `s[4]`, and
/// `s[2] * s[3]` in `s[5]`.
type Slots = [u64; 6];

const FMA: u32 = spirv::GlslStd450Op::Fma as u32;
const PATIENCE_NANOSECONDS: u64 = 10_000_000_000;

/// Fills in [`FloatControls::fused_fma`] and `keeps_denormals`. `buffer` is mapped and unused.
pub fn measure(gpu: &Gpu, buffer: &Buffer, facts: &mut VulkanTarget) -> VkResult<()> {
    let asked = *facts;
    for (bits, controls) in [(32, Some(&mut facts.single)), (64, facts.double.as_mut())] {
        let Some(controls) = controls else { continue };
        let words = shader(&asked, bits).expect("each instruction is in a block");
        let results = run(gpu, buffer, &words, slots(bits, false))?;
        let exact = slots(bits, true);
        controls.fused_fma = results[4] == exact[4];
        // NVIDIA's driver keeps them in a product, and flushes them in an `fma`.
        let added = run(gpu, buffer, &words, [0, exact[2], 0, 0, 0, 0])?[4];
        controls.keeps_denormals = results[5] == exact[5] && added == exact[2];
    }
    Ok(())
}

/// With `e` the type's epsilon, `(1 + e)^2 - (1 + 2e)` is `e^2` if fused and 0 if not. Twice the
/// denormal whose bits are 3 has the bits 6.
fn slots(bits: u32, with_results: bool) -> Slots {
    let (epsilon, encode): (f64, fn(f64) -> u64) = match bits {
        32 => (f32::EPSILON.into(), |value| (value as f32).to_bits().into()),
        _ => (f64::EPSILON, f64::to_bits),
    };
    let [fused, doubled] = if with_results { [encode(epsilon * epsilon), 6] } else { [0, 0] };
    [encode(1.0 + epsilon), encode(-1.0 - 2.0 * epsilon), 3, encode(2.0), fused, doubled]
}

fn shader(facts: &VulkanTarget, bits: u32) -> Result<Vec<u32>, Error> {
    let mut it = Builder::new();
    it.set_version(1, 5);
    [Capability::Shader, Capability::Int64, Capability::PhysicalStorageBufferAddresses]
        .into_iter()
        .chain((bits == 64).then_some(Capability::Float64))
        .for_each(|capability| it.capability(capability));
    let library = it.ext_inst_import("GLSL.std.450");
    it.memory_model(spirv::AddressingModel::PhysicalStorageBuffer64, spirv::MemoryModel::GLSL450);
    let (void, word, long) = (it.type_void(), it.type_int(32, 0), it.type_int(64, 0));
    let float = it.type_float(bits, None);
    let to_float = it.type_pointer(None, StorageClass::PhysicalStorageBuffer, float);
    let block = it.type_struct([long]);
    it.decorate(block, Decoration::Block, []);
    it.member_decorate(block, 0, Decoration::Offset, [Operand::LiteralBit32(0)]);
    let [to_block, to_long] =
        [block, long].map(|pointee| it.type_pointer(None, StorageClass::PushConstant, pointee));
    let pushed = it.variable(to_block, None, StorageClass::PushConstant, None);
    let first = it.constant_bit32(word, 0);
    let offsets = [0, 1, 2, 3, 4, 5].map(|slot| it.constant_bit64(long, 8 * slot));

    let signature = it.type_function(void, []);
    let main = it.begin_function(void, None, spirv::FunctionControl::NONE, signature)?;
    it.begin_block(None)?;
    let member = it.access_chain(to_long, None, pushed, [first])?;
    let start = it.load(long, None, member, None, [])?;
    let mut places = Vec::new();
    for offset in offsets {
        let address = it.i_add(long, None, start, offset)?;
        places.push(it.convert_u_to_ptr(to_float, None, address)?);
    }
    let (aligned, eight) = (Some(MemoryAccess::ALIGNED), || [Operand::LiteralBit32(8)]);
    let values = places[..4].iter().map(|&place| it.load(float, None, place, aligned, eight()));
    let values = values.collect::<Result<Vec<_>, _>>()?;
    let operands = [values[0], values[0], values[1]].map(Operand::IdRef);
    let fused = it.ext_inst(float, None, library, FMA, operands)?;
    let doubled = it.f_mul(float, None, values[2], values[3])?;
    for (place, result) in [(places[4], fused), (places[5], doubled)] {
        it.decorate(result, Decoration::NoContraction, []);
        it.store(place, result, aligned, eight())?;
    }
    it.ret()?;
    it.end_function()?;

    it.entry_point(spirv::ExecutionModel::GLCompute, main, "main", [pushed]);
    it.execution_mode(main, ExecutionMode::LocalSize, [1, 1, 1]);
    for (bits, controls) in [(16, facts.half), (32, Some(facts.single)), (64, facts.double)] {
        for (capability, mode) in controls.into_iter().flat_map(modes) {
            it.capability(capability);
            it.execution_mode(main, mode, [bits]);
        }
    }
    Ok(it.module().assemble())
}

fn modes(controls: FloatControls) -> impl Iterator<Item = (Capability, ExecutionMode)> {
    use {Capability as C, ExecutionMode as M};
    let all = [
        (controls.preserves_specials, (C::SignedZeroInfNanPreserve, M::SignedZeroInfNanPreserve)),
        (controls.preserves_denormals, (C::DenormPreserve, M::DenormPreserve)),
        (controls.rounds_to_nearest, (C::RoundingModeRTE, M::RoundingModeRTE)),
    ];
    all.into_iter().filter_map(|(is_asked, mode)| is_asked.then_some(mode))
}

/// The probe is a process of its own and ends soon, so nothing is destroyed.
fn run(gpu: &Gpu, buffer: &Buffer, words: &[u32], slots: Slots) -> VkResult<Slots> {
    use vk::{AccessFlags as Access, PipelineStageFlags as Stage};
    let api = &gpu.api;
    let mapped = buffer.host_address.ok_or(vk::Result::ERROR_MEMORY_MAP_FAILED)?;
    let mapped = std::ptr::with_exposed_provenance_mut::<Slots>(mapped);
    let shape = Shape { local_size: [1; 3], items: 1, local_units: 1 };
    let pool = vk::CommandPoolCreateInfo::default().queue_family_index(gpu.adapter.queue_family);
    let to_host = vk::MemoryBarrier::default()
        .src_access_mask(Access::SHADER_WRITE)
        .dst_access_mask(Access::HOST_READ);
    // SAFETY: the shader touches only the slots, which the host leaves alone until the fence.
    unsafe {
        mapped.write(slots);
        let no_flags = vk::PipelineCreateFlags::empty();
        let pipeline = gpu.pipeline(words, &shape, vk::PipelineCache::null(), no_flags)?;
        let one = vk::CommandBufferAllocateInfo::default()
            .command_pool(api.create_command_pool(&pool, None)?)
            .command_buffer_count(1);
        let buffers = api.allocate_command_buffers(&one)?;
        let (commands, address) = (buffers[0], buffer.device_address.to_le_bytes());
        api.begin_command_buffer(commands, &vk::CommandBufferBeginInfo::default())?;
        api.cmd_bind_pipeline(commands, vk::PipelineBindPoint::COMPUTE, pipeline);
        api.cmd_push_constants(commands, gpu.layout, vk::ShaderStageFlags::COMPUTE, 0, &address);
        api.cmd_dispatch(commands, 1, 1, 1);
        let (from, to, plain) = (Stage::COMPUTE_SHADER, Stage::HOST, vk::DependencyFlags::empty());
        api.cmd_pipeline_barrier(commands, from, to, plain, &[to_host], &[], &[]);
        api.end_command_buffer(commands)?;
        let fence = api.create_fence(&vk::FenceCreateInfo::default(), None)?;
        let submission = vk::SubmitInfo::default().command_buffers(&buffers);
        api.queue_submit(gpu.queues[0], &[submission], fence)?;
        api.wait_for_fences(&[fence], true, PATIENCE_NANOSECONDS)?;
        Ok(mapped.read())
    }
}

#[cfg(test)]
mod tests {
    use super::slots;

    #[test]
    fn the_operands_tell_one_rounding_from_two() {
        let [a, c, tiny, two, fused, doubled] = slots(64, true).map(f64::from_bits);
        assert_eq!((a.mul_add(a, c), a * a + c, tiny * two), (fused, 0.0, doubled));
        let [a, c, tiny, two, fused, doubled] = slots(32, true).map(|it| f32::from_bits(it as u32));
        assert_eq!((a.mul_add(a, c), a * a + c, tiny * two), (fused, 0.0, doubled));
        assert!(fused != 0.0 && doubled.is_subnormal());
    }
}
