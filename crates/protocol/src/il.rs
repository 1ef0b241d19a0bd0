//! What the driver must know of a SPIR-V module before any build: whether it is one, and which
//! specialisation constants it has. All deeper checks happen in the compiler.

use std::collections::HashMap;

/// The SPIR-V versions that Sorrel takes, as (major, minor).
pub const VERSIONS: [(u32, u32); 6] = [(1, 0), (1, 1), (1, 2), (1, 3), (1, 4), (1, 5)];

/// `CL_DEVICE_SPIRV_EXTENDED_INSTRUCTION_SETS`.
pub const INSTRUCTION_SETS: &[&std::ffi::CStr] = &[c"OpenCL.std"];

/// `CL_DEVICE_SPIRV_EXTENSIONS`.
pub const EXTENSIONS: &[&std::ffi::CStr] = &[
    c"SPV_EXT_shader_atomic_float16_add",
    c"SPV_EXT_shader_atomic_float_add",
    c"SPV_EXT_shader_atomic_float_min_max",
    c"SPV_KHR_bit_instructions",
    c"SPV_KHR_expect_assume",
    c"SPV_KHR_integer_dot_product",
    c"SPV_KHR_linkonce_odr",
    c"SPV_KHR_no_integer_wrap_decoration",
    c"SPV_KHR_subgroup_rotate",
    c"SPV_KHR_uniform_group_instructions",
];

/// `CL_DEVICE_SPIRV_CAPABILITIES`: each one's number, and the extension or OpenCL C feature without
/// which a device does not list it.
pub const CAPABILITIES: &[(u32, Option<&str>)] = &[
    (4, None),                                            // Addresses
    (5, None),                                            // Linkage
    (6, None),                                            // Kernel
    (7, None),                                            // Vector16
    (8, None),                                            // Float16Buffer
    (9, Some("cl_khr_fp16")),                             // Float16
    (10, Some("cl_khr_fp64")),                            // Float64
    (11, None),                                           // Int64
    (12, Some("cl_khr_int64_base_atomics")),              // Int64Atomics
    (13, Some("__opencl_c_images")),                      // ImageBasic
    (14, Some("__opencl_c_read_write_images")),           // ImageReadWrite
    (17, Some("__opencl_c_pipes")),                       // Pipes
    (18, Some("__opencl_c_subgroups")),                   // Groups
    (20, Some("__opencl_c_images")),                      // LiteralSampler
    (22, None),                                           // Int16
    (38, Some("__opencl_c_generic_address_space")),       // GenericPointer
    (39, None),                                           // Int8
    (43, Some("__opencl_c_images")),                      // Sampled1D
    (44, Some("__opencl_c_images")),                      // Image1D
    (46, Some("__opencl_c_images")),                      // SampledBuffer
    (47, Some("__opencl_c_images")),                      // ImageBuffer
    (58, Some("__opencl_c_subgroups")),                   // SubgroupDispatch
    (61, Some("cl_khr_subgroup_non_uniform_vote")),       // GroupNonUniform
    (62, Some("cl_khr_subgroup_non_uniform_vote")),       // GroupNonUniformVote
    (63, Some("cl_khr_subgroup_non_uniform_arithmetic")), // GroupNonUniformArithmetic
    (64, Some("cl_khr_subgroup_ballot")),                 // GroupNonUniformBallot
    (65, Some("cl_khr_subgroup_shuffle")),                // GroupNonUniformShuffle
    (66, Some("cl_khr_subgroup_shuffle_relative")),       // GroupNonUniformShuffleRelative
    (67, Some("cl_khr_subgroup_clustered_reduce")),       // GroupNonUniformClustered
    (5612, Some("cl_ext_float_atomics")),                 // AtomicFloat32MinMaxEXT
    (5613, Some("cl_ext_float_atomics")),                 // AtomicFloat64MinMaxEXT
    (5616, Some("cl_ext_float_atomics")),                 // AtomicFloat16MinMaxEXT
    (5629, Some("cl_khr_expect_assume")),                 // ExpectAssumeKHR
    (6017, Some("cl_khr_integer_dot_product")),           // DotProductInput4x8Bit
    (6018, Some("cl_khr_integer_dot_product")),           // DotProductInput4x8BitPacked
    (6019, Some("cl_khr_integer_dot_product")),           // DotProduct
    (6025, Some("cl_khr_extended_bit_ops")),              // BitInstructions
    (6026, Some("cl_khr_subgroup_rotate")),               // GroupNonUniformRotateKHR
    (6033, Some("cl_ext_float_atomics")),                 // AtomicFloat32AddEXT
    (6034, Some("cl_ext_float_atomics")),                 // AtomicFloat64AddEXT
    (6095, Some("cl_ext_float_atomics")),                 // AtomicFloat16AddEXT
    (6400, Some("cl_khr_work_group_uniform_arithmetic")), // GroupUniformArithmeticKHR
];

const MAGIC: u32 = 0x0723_0203;
const HEADER_WORDS: usize = 5;

const OP_MEMORY_MODEL: u32 = 14;
const OP_CAPABILITY: u32 = 17;
const OP_TYPE_BOOL: u32 = 20;
const OP_TYPE_INT: u32 = 21;
const OP_TYPE_FLOAT: u32 = 22;
const OP_SPEC_CONSTANT_TRUE: u32 = 48;
const OP_SPEC_CONSTANT: u32 = 50;
const OP_FUNCTION: u32 = 54;
const OP_FUNCTION_END: u32 = 56;
const OP_DECORATE: u32 = 71;
const OP_GROUP_DECORATE: u32 = 74;
const CAPABILITY_SHADER: u32 = 1;
const DECORATION_SPEC_ID: u32 = 1;

/// Why some bytes are not a SPIR-V module for OpenCL.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum IlError {
    #[error("{0} bytes are too few for the 20-byte header of a SPIR-V module")]
    TooShort(usize),
    #[error("the module starts with {0:#010x}, not with SPIR-V's magic number {MAGIC:#010x}")]
    NotSpirV(u32),
    #[error(
        "the SPIR-V module has big-endian byte order, and OpenCL takes the host's byte order alone"
    )]
    ByteOrder,
    #[error("the SPIR-V module is truncated: its {0} bytes are not a whole number of 4-byte words")]
    PartialWord(usize),
    #[error("the module is SPIR-V {0}.{1}, and Sorrel takes versions 1.0 to 1.5")]
    Version(u32, u32),
    #[error("the SPIR-V instruction at word {word}, with opcode {opcode}, has a word count of 0")]
    EmptyInstruction { word: usize, opcode: u32 },
    #[error(
        "the SPIR-V module is truncated: the instruction at word {word}, with opcode {opcode}, \
         has {needed} words and only {left} are left"
    )]
    Truncated { word: usize, opcode: u32, needed: usize, left: usize },
    #[error("the SPIR-V module is truncated or malformed: it lacks an {0} instruction")]
    Missing(&'static str),
    #[error(
        "the SPIR-V module declares the capability Shader: it is a Vulkan or OpenGL shader, \
         and OpenCL needs a module with the capability Kernel"
    )]
    Shader,
}

/// The facts about a well-framed module.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Summary {
    constant_sizes: HashMap<u32, usize>,
}

impl Summary {
    /// Checks the header and the framing of every instruction, in one pass.
    pub fn read(bytes: &[u8]) -> Result<Self, IlError> {
        let words = checked_words(bytes)?;
        let mut spec_ids = HashMap::new();
        let mut type_sizes = HashMap::new();
        let mut constant_sizes = HashMap::new();
        let (mut has_memory_model, mut in_function) = (false, false);
        let mut word = HEADER_WORDS;
        while let Some(&first) = words.get(word) {
            let (opcode, needed) = (first & 0xffff, (first >> 16) as usize);
            if needed == 0 {
                return Err(IlError::EmptyInstruction { word, opcode });
            }
            let left = words.len() - word;
            let operands = words.get(word + 1..word + needed).ok_or(IlError::Truncated {
                word,
                opcode,
                needed,
                left,
            })?;
            match (opcode, operands) {
                (OP_CAPABILITY, [CAPABILITY_SHADER]) => return Err(IlError::Shader),
                (OP_MEMORY_MODEL, _) => has_memory_model = true,
                (OP_FUNCTION | OP_FUNCTION_END, _) => in_function = opcode == OP_FUNCTION,
                (OP_DECORATE, &[target, DECORATION_SPEC_ID, id]) => {
                    spec_ids.insert(target, id);
                }
                (OP_GROUP_DECORATE, [group, targets @ ..]) => {
                    if let Some(&id) = spec_ids.get(group) {
                        spec_ids.extend(targets.iter().map(|&target| (target, id)));
                    }
                }
                (OP_TYPE_BOOL, &[result]) => {
                    type_sizes.insert(result, 1);
                }
                (OP_TYPE_INT | OP_TYPE_FLOAT, &[result, bits, ..]) => {
                    type_sizes.insert(result, bits.div_ceil(8) as usize);
                }
                (OP_SPEC_CONSTANT_TRUE..=OP_SPEC_CONSTANT, [ty, result, ..]) => {
                    if let (Some(&id), Some(&size)) = (spec_ids.get(result), type_sizes.get(ty)) {
                        constant_sizes.insert(id, size);
                    }
                }
                _ => {}
            }
            word += needed;
        }
        if !has_memory_model {
            return Err(IlError::Missing("OpMemoryModel"));
        }
        if in_function {
            return Err(IlError::Missing("OpFunctionEnd"));
        }
        Ok(Self { constant_sizes })
    }

    /// The size in bytes of the specialisation constant with this `SpecId`. A boolean takes one.
    pub fn constant_size(&self, id: u32) -> Option<usize> {
        self.constant_sizes.get(&id).copied()
    }
}

fn checked_words(bytes: &[u8]) -> Result<Vec<u32>, IlError> {
    let (chunks, rest) = bytes.as_chunks::<4>();
    let words: Vec<u32> = chunks.iter().map(|&chunk| u32::from_le_bytes(chunk)).collect();
    let [magic, version, _, _, _, ..] = words[..] else {
        return Err(IlError::TooShort(bytes.len()));
    };
    if magic != MAGIC {
        return Err(if magic == MAGIC.swap_bytes() {
            IlError::ByteOrder
        } else {
            IlError::NotSpirV(magic)
        });
    }
    if !rest.is_empty() {
        return Err(IlError::PartialWord(bytes.len()));
    }
    let (major, minor) = (version >> 16, (version >> 8) & 0xff);
    if !VERSIONS.contains(&(major, minor)) {
        return Err(IlError::Version(major, minor));
    }
    Ok(words)
}
