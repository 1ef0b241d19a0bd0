//! SPIR 1.2, which is the bitcode of LLVM 3.2. LLVM still reads it. What has changed since is where
//! a kernel's metadata hangs, and how the names of some built-ins are mangled.

use super::spirv::excerpt;
use crate::error::{Error, Result};
use crate::llvm::{Builder, Context, Module, Opcode, Value, space};

/// SPIR's image types, which have no access qualifier, and today's spelling of each.
const IMAGES: [(&str, &str); 8] = [
    ("image1d", "image1d"),
    ("image1darray", "image1d_array"),
    ("image1dbuffer", "image1d_buffer"),
    ("image2d", "image2d"),
    ("image2darray", "image2d_array"),
    ("image2ddepth", "image2d_depth"),
    ("image2darraydepth", "image2d_array_depth"),
    ("image3d", "image3d"),
];

const KERNEL_LISTS: [&str; 9] = [
    "intel_reqd_sub_group_size",
    "kernel_arg_access_qual",
    "kernel_arg_base_type",
    "kernel_arg_name",
    "kernel_arg_type",
    "kernel_arg_type_qual",
    "reqd_work_group_size",
    "vec_type_hint",
    "work_group_size_hint",
];

pub fn read(context: Context, bytes: &[u8]) -> Result<Module> {
    let module = context.parse_bitcode(bytes).map_err(Error::DamagedSpir)?;
    match module.triple().split('-').next() {
        Some("spir64") => {}
        Some("spir") => return Err(Error::Spir32),
        _ => return Err(Error::NotSpir(module.triple())),
    }
    // LLVM 3.2's debug information has a form that nothing reads any more.
    module.strip_debug_info();
    module.verify().map_err(|complaint| Error::InvalidSpir(excerpt(&complaint.0)))?;
    module.set_target("spir64", sorrel_spirv::DATA_LAYOUT);
    attach_kernel_metadata(module);
    wrap_shift_counts(module);
    // SPIR's compilers give local variables a first value, which means nothing.
    for variable in module.variables().filter(|it| it.ty().address_space() == space::LOCAL) {
        variable.set_initializer(Some(variable.value_type().undef()));
    }
    for function in module.functions().filter(|function| function.is_declaration()) {
        let name = current_name(&function.name());
        match module.function(&name) {
            Some(other) if other != function => function.replace_uses(other),
            _ => function.set_name(&name),
        }
    }
    Ok(module)
}

/// OpenCL takes a shift's count modulo the width. Early SPIR compilers left that to the processor,
/// but vector shifts and GPUs give zero instead.
fn wrap_shift_counts(module: Module) {
    let is_shift = |it: &Value| {
        matches!(it.opcode(), Some(Opcode::LLVMShl | Opcode::LLVMLShr | Opcode::LLVMAShr))
    };
    for shift in module.definitions().flat_map(Value::instructions).filter(is_shift) {
        let (ty, bits) = (shift.ty(), shift.ty().scalar().bits());
        if bits.is_power_of_two() {
            shift.set_operand(
                1,
                Builder::before(shift).and(shift.operand(1), ty.constant((bits - 1).into())),
            );
        }
    }
}

/// SPIR lists each kernel as `!{@kernel, !{!"name", items..}, ..}`.
fn attach_kernel_metadata(module: Module) {
    for entry in module.named_metadata("opencl.kernels") {
        let items = entry.items();
        let Some((kernel, lists)) = items.split_first().filter(|(kernel, _)| kernel.is_function())
        else {
            continue;
        };
        kernel.set_property("uniform-work-group-size", "true");
        for list in lists {
            if let [name, rest @ ..] = &list.items()[..]
                && let Some(name) = name.as_text()
                && KERNEL_LISTS.contains(&name.as_str())
            {
                kernel.set_metadata(&name, module.context().metadata_node(rest));
            }
        }
    }
}

fn current_name(old: &str) -> String {
    if !old.starts_with("_Z") || sorrel_builtins::find(old.as_bytes()).is_some() {
        return old.to_owned();
    }
    // A single half has no aligned form any more.
    let mut name = old.replace("U3AS0", "").replace("_Z11vloada_half", "_Z10vload_half");
    name = name
        .replace("_Z12vstorea_half", "_Z11vstore_half")
        .replace("_Z16vstorea_half_", "_Z15vstore_half_");
    for space in 1..=3 {
        for qualifiers in ["VK", "K", "V"] {
            name = name.replace(
                &format!("P{qualifiers}U3AS{space}"),
                &format!("PU3AS{space}{qualifiers}"),
            );
        }
    }
    // An image type now counts among those that a later parameter can refer back to.
    if name.contains("ocl_image") {
        name = name.replace("S_", "S0_");
    }
    let access = if name.contains("write_image") { "wo" } else { "ro" };
    let mangled = |ty: String| format!("{}{ty}", ty.len());
    for (then, now) in IMAGES {
        name =
            name.replace(&mangled(format!("ocl_{then}")), &mangled(format!("ocl_{now}_{access}")));
    }
    // A function of the program's own keeps the name under which another module defines it.
    if sorrel_builtins::find(name.as_bytes()).is_some() { name } else { old.to_owned() }
}
