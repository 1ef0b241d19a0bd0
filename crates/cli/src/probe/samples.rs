//! The smallest useful SPIR-V and SPIR modules: `kernel void check(global int *x) { *x = 1; }`.
//!
//! They are written out here because no current tool writes SPIR 1.2, which is LLVM 3.2's bitcode.

use super::bitcode::Writer;

pub fn spirv(is_wide: bool) -> Vec<u8> {
    let [kernel, void, int, pointer, signature, one, x, label, bound] =
        std::array::from_fn(|i| i as u32 + 1);
    let name = [b"chec", b"k\0\0\0"].map(|word| u32::from_le_bytes(*word));
    let instructions: [(u32, &[u32]); 15] = [
        (17, &[4]),                           // OpCapability Addresses
        (17, &[6]),                           // OpCapability Kernel
        (14, &[1 + u32::from(is_wide), 2]),   // OpMemoryModel Physical32 or 64, OpenCL
        (15, &[6, kernel, name[0], name[1]]), // OpEntryPoint Kernel
        (19, &[void]),                        // OpTypeVoid
        (21, &[int, 32, 0]),                  // OpTypeInt
        (32, &[pointer, 5, int]),             // OpTypePointer CrossWorkgroup
        (33, &[signature, void, pointer]),    // OpTypeFunction
        (43, &[int, one, 1]),                 // OpConstant
        (54, &[void, kernel, 0, signature]),  // OpFunction
        (55, &[pointer, x]),                  // OpFunctionParameter
        (248, &[label]),                      // OpLabel
        (62, &[x, one, 2, 4]),                // OpStore Aligned 4
        (253, &[]),                           // OpReturn
        (56, &[]),                            // OpFunctionEnd
    ];
    let mut words = vec![0x0723_0203, 0x0001_0000, 0, bound, 0];
    for (opcode, operands) in instructions {
        words.push((operands.len() as u32 + 1) << 16 | opcode);
        words.extend(operands);
    }
    bytemuck::cast_slice(&words).to_vec()
}

/// The numbers of blocks and records are those of LLVM's bitcode format.
pub fn spir(is_wide: bool) -> Vec<u8> {
    let [void, int, pointer, signature, function_pointer, metadata] =
        std::array::from_fn(|i| i as u32);
    let [kernel, one, two, x] = std::array::from_fn(|i| i as u32);
    let (triple, bits) = if is_wide { ("spir64", 64) } else { ("spir", 32) };
    let layout = format!(
        "e-p:{bits}:{bits}:{bits}-i1:8:8-i8:8:8-i16:16:16-i32:32:32-i64:64:64-f32:32:32-f64:64:64-\
         v16:16:16-v24:32:32-v32:32:32-v48:64:64-v64:64:64-v96:128:128-v128:128:128-v192:256:256-\
         v256:256:256-v512:512:512-v1024:1024:1024"
    );
    let mut writer = Writer::new();
    writer.block(8, |module| {
        module.record(1, &[0]); // version
        module.block(17, |types| {
            types.record(1, &[6]); // count
            types.record(2, &[]);
            types.record(7, &[32]);
            types.record(8, &[int, 1]);
            types.record(21, &[0, void, pointer]);
            types.record(8, &[signature, 0]);
            types.record(16, &[]);
        });
        module.text(2, &[], &format!("{triple}-unknown-unknown"));
        module.text(3, &[], &layout);
        module.record(8, &[function_pointer, 76, 0, 0, 0, 0, 0, 0, 0, 0]); // a spir_kernel
        module.block(11, |constants| {
            constants.record(1, &[int]);
            constants.record(4, &[1 << 1]);
            constants.record(4, &[2 << 1]);
        });
        module.block(15, |nodes| {
            spir_metadata(nodes, metadata, [function_pointer, kernel], [int, one, int, two])
        });
        module.block(14, |names| names.text(1, &[kernel], "check"));
        module.block(12, |body| {
            body.record(1, &[1]); // one basic block
            body.record(24, &[x, one, 3, 0]); // store, aligned to 4
            body.record(10, &[]); // return
        });
    });
    writer.finish()
}

/// An operand of a node is a type and a value. Strings and nodes are numbered as they are written.
fn spir_metadata(writer: &mut Writer, metadata: u32, kernel: [u32; 2], version: [u32; 4]) {
    const STRING: u32 = 1;
    const NODE: u32 = 8;
    let strings = [
        "kernel_arg_addr_space",
        "kernel_arg_access_qual",
        "none",
        "kernel_arg_type",
        "int*",
        "kernel_arg_base_type",
        "kernel_arg_type_qual",
        "",
    ];
    strings.iter().for_each(|string| writer.text(STRING, &[], string));
    writer.record(NODE, &[metadata, 0, version[0], version[1]]);
    for (key, value) in [(1, 2), (3, 4), (5, 4), (6, 7)] {
        writer.record(NODE, &[metadata, key, metadata, value]);
    }
    let first = strings.len() as u32;
    let facts = (first..first + 5).flat_map(|node| [metadata, node]);
    writer.record(NODE, &kernel.into_iter().chain(facts).collect::<Vec<_>>());
    writer.record(NODE, &version);
    writer.record(NODE, &[]);
    let [kernels, version, empty] = [5, 6, 7].map(|node| first + node);
    for (name, node) in [
        ("opencl.kernels", kernels),
        ("opencl.spir.version", version),
        ("opencl.ocl.version", version),
        ("opencl.used.extensions", empty),
        ("opencl.used.optional.core.features", empty),
        ("opencl.compiler.options", empty),
    ] {
        writer.text(4, &[], name);
        writer.record(10, &[node]);
    }
}
