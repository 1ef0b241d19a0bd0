//! A shader for large copies within a card's memory.
//!
//! On a compute queue, NVIDIA's driver leaves Vulkan's own copy to an engine that is made for the
//! bus. It moves 370 GB/s on an H200, where NVIDIA's OpenCL moves 1660.

use crate::memory::Position;
use crate::timeline::Recorder;
use ash::vk;
use rspirv::binary::Assemble;
use rspirv::dr::{Builder, Error, Operand};
use rspirv::spirv::{self, Capability, Decoration, MemoryAccess, StorageClass};
use sorrel_protocol::shader::Shape;
use sorrel_runtime::Result;

/// What one invocation moves, and how both sides must be aligned.
const UNIT: u32 = 16;
const GROUP: u32 = 256;
const GROUP_BYTES: u64 = (UNIT * GROUP) as u64;
/// Every device can dispatch this many groups in a row.
const MAX_GROUPS: u64 = 65535;
/// Below this, the slower copy takes under 3 µs, which is what starting either costs.
const LEAST_BYTES: u64 = 1 << 20;

/// It is pushed the two addresses, and copies the unit that has its invocation's id.
fn shader() -> Result<Vec<u32>, Error> {
    let mut it = Builder::new();
    it.set_version(1, 5);
    [Capability::Shader, Capability::Int64, Capability::PhysicalStorageBufferAddresses]
        .into_iter()
        .for_each(|capability| it.capability(capability));
    it.memory_model(spirv::AddressingModel::PhysicalStorageBuffer64, spirv::MemoryModel::GLSL450);
    let (void, word, long) = (it.type_void(), it.type_int(32, 0), it.type_int(64, 0));
    let (ids, unit) = (it.type_vector(word, 3), it.type_vector(word, UNIT / 4));
    let block = it.type_struct([long, long]);
    it.decorate(block, Decoration::Block, []);
    for side in 0..2 {
        it.member_decorate(block, side, Decoration::Offset, [Operand::LiteralBit32(8 * side)]);
    }
    let to_unit = it.type_pointer(None, StorageClass::PhysicalStorageBuffer, unit);
    let to_block = it.type_pointer(None, StorageClass::PushConstant, block);
    let to_ids = it.type_pointer(None, StorageClass::Input, ids);
    let pushed = it.variable(to_block, None, StorageClass::PushConstant, None);
    let own_ids = it.variable(to_ids, None, StorageClass::Input, None);
    it.decorate(own_ids, Decoration::BuiltIn, [spirv::BuiltIn::GlobalInvocationId.into()]);
    let unit_bytes = it.constant_bit32(word, UNIT);

    let signature = it.type_function(void, []);
    let main = it.begin_function(void, None, spirv::FunctionControl::NONE, signature)?;
    it.begin_block(None)?;
    let all_ids = it.load(ids, None, own_ids, None, [])?;
    let id = it.composite_extract(word, None, all_ids, [0])?;
    let offset = it.i_mul(word, None, id, unit_bytes)?;
    let offset = it.u_convert(long, None, offset)?;
    let starts = it.load(block, None, pushed, None, [])?;
    let mut place = |side| {
        let start = it.composite_extract(long, None, starts, [side])?;
        let address = it.i_add(long, None, start, offset)?;
        it.convert_u_to_ptr(to_unit, None, address)
    };
    let (from, to) = (place(0)?, place(1)?);
    let (aligned, alignment) = (Some(MemoryAccess::ALIGNED), || [Operand::LiteralBit32(UNIT)]);
    let value = it.load(unit, None, from, aligned, alignment())?;
    it.store(to, value, aligned, alignment())?;
    it.ret()?;
    it.end_function()?;
    it.entry_point(spirv::ExecutionModel::GLCompute, main, "main", [pushed, own_ids]);
    it.execution_mode(main, spirv::ExecutionMode::LocalSize, [GROUP, 1, 1]);
    Ok(it.module().assemble())
}

impl Recorder<'_> {
    /// Copies the whole groups at the start of a row, if the shader suits it. Gives their bytes.
    ///
    /// # Safety
    ///
    /// Both sides are valid for `bytes`, and do not overlap, until the batch has ended.
    pub unsafe fn copy_by_shader(
        &mut self,
        from: Position,
        to: Position,
        bytes: u64,
    ) -> Result<u64> {
        let (vulkan, api) = (self.vulkan, self.vulkan.api());
        let suits =
            |side: Position| side.host.is_none() && side.address.0.is_multiple_of(UNIT.into());
        if bytes < LEAST_BYTES
            || !suits(from)
            || !suits(to)
            || vulkan.gpu.adapter.max_group_size < GROUP
        {
            return Ok(0);
        }
        let compile = || {
            let words = shader().expect("each instruction is in a block");
            let shape = Shape { local_size: [GROUP, 1, 1], items: GROUP, local_units: 1 };
            crate::program::compile(vulkan, &words, shape).ok()
        };
        let Some(pipeline) = *vulkan.copier.get_or_init(compile) else { return Ok(0) };
        let (groups, batch) = (bytes / GROUP_BYTES, self.batch()?);
        batch.order(api, vk::PipelineStageFlags::COMPUTE_SHADER);
        batch.bind(api, pipeline);
        for first in (0..groups).step_by(MAX_GROUPS as usize) {
            let starts =
                [from, to].map(|side| side.offset(first * GROUP_BYTES).address.0.to_le_bytes());
            let (commands, stage) = (batch.commands(), vk::ShaderStageFlags::COMPUTE);
            // SAFETY: as the caller promises, and these groups end within `bytes`.
            unsafe {
                api.cmd_push_constants(
                    commands,
                    vulkan.gpu.layout,
                    stage,
                    0,
                    starts.as_flattened(),
                );
                api.cmd_dispatch(commands, MAX_GROUPS.min(groups - first) as u32, 1, 1);
            }
        }
        Ok(groups * GROUP_BYTES)
    }
}
