//! Reads what a kernel's declaration says: its arguments and its attributes.

use super::alignment;
use crate::error::{Error, Result};
use crate::llvm::{AttributeOwner, Module, Value, space};
use sorrel_protocol::metadata::{Access, Argument, ArgumentInfo, ArgumentKind, ImageType, Kernel};
use sorrel_protocol::target::SubGroups;

/// All kernels in the module's order, or `only` some. `uniform_groups` says that the local
/// size of each divides its global size.
pub fn describe_kernels(
    module: Module,
    only: Option<&[String]>,
    sub_groups: &SubGroups,
    uniform_groups: bool,
) -> Result<Vec<Kernel>> {
    let kernels = module.definitions().filter(|function| function.is_kernel());
    let wanted = kernels.filter(|kernel| only.is_none_or(|names| names.contains(&kernel.name())));
    let described: Vec<_> =
        wanted.map(|kernel| describe(kernel, sub_groups, uniform_groups)).collect::<Result<_>>()?;
    let is_missing = |name: &&String| described.iter().all(|kernel| kernel.name != **name);
    match only.into_iter().flatten().find(is_missing) {
        Some(name) => Err(Error::NoKernel(name.clone())),
        None => Ok(described),
    }
}

fn describe(function: Value, sub_groups: &SubGroups, uniform_groups: bool) -> Result<Kernel> {
    let name = function.name();
    let required = numbers(function, "intel_reqd_sub_group_size").first().map(|&size| size as u32);
    let sub_group_size = required.unwrap_or(sub_groups.default_size);
    let allowed: Vec<u32> = sub_groups.allowed_sizes().collect();
    if !allowed.contains(&sub_group_size) {
        return Err(Error::SubGroupSize { kernel: name, allowed });
    }
    let (arguments, argument_bytes) =
        arguments(function).ok_or_else(|| Error::HugeArguments(name.clone()))?;
    let local_alignments = (0..arguments.len() as u32)
        .filter_map(|index| alignment::of_local_argument(function, index));
    Ok(Kernel {
        name,
        arguments,
        argument_bytes,
        attributes: attributes(function),
        required_local_size: numbers(function, "reqd_work_group_size").try_into().ok(),
        required_sub_group_size: required,
        required_sub_group_count: numbers(function, "required_num_sub_groups")
            .first()
            .map(|&count| count as u32),
        sub_group_size,
        uniform_groups: uniform_groups
            || function.property("uniform-work-group-size").is_some_and(|value| value != "false"),
        local_padding: alignment::padding(local_alignments.max().unwrap_or(0)),
        ..Kernel::default()
    })
}

fn items(function: Value, name: &str) -> Vec<Value> {
    function.metadata(name).map(Value::items).unwrap_or_default()
}

fn numbers(function: Value, name: &str) -> Vec<u64> {
    items(function, name).into_iter().filter_map(Value::as_u64).collect()
}

fn arguments(function: Value) -> Option<(Vec<Argument>, u32)> {
    let layout = function.module().layout();
    let [names, types, base_types, accesses, qualifiers] =
        ["name", "type", "base_type", "access_qual", "type_qual"]
            .map(|list| items(function, &format!("kernel_arg_{list}")));
    let (mut arguments, mut end) = (Vec::new(), 0u32);
    for (index, parameter) in (0..).zip(function.parameters()) {
        let text = |list: &[Value]| list.get(index as usize).and_then(|item| item.as_text());
        let qualifiers = text(&qualifiers).unwrap_or_default();
        let by_value = function.by_value_type(index);
        let kind = if by_value.is_some() {
            ArgumentKind::Value
        } else {
            let type_name = text(&base_types).or(text(&types)).unwrap_or_default();
            let access = text(&accesses).unwrap_or_default();
            opaque_kind(parameter)
                .or_else(|| named_kind(&type_name, &access, &qualifiers))
                .unwrap_or_else(|| plain_kind(parameter))
        };
        let (size, alignment) = match kind {
            ArgumentKind::Value | ArgumentKind::Integer => {
                let ty = by_value.unwrap_or(parameter.ty());
                let stated = function.attribute_value(AttributeOwner::Parameter(index), "align");
                (layout.size(ty), layout.alignment(ty).max(stated.unwrap_or(1) as u32))
            }
            _ => (8, 8),
        };
        let (offset, size) = (end.checked_next_multiple_of(alignment)?, size.try_into().ok()?);
        end = offset.checked_add(size)?;
        let info = text(&names).map(|name| ArgumentInfo {
            name,
            type_name: text(&types).unwrap_or_default(),
            is_const: qualifiers.contains("const"),
            is_restrict: qualifiers.contains("restrict"),
            is_volatile: qualifiers.contains("volatile"),
        });
        arguments.push(Argument { kind, offset, size, reads: false, writes: false, info });
    }
    Some((arguments, end))
}

/// The parameters are those of SPIR-V's `OpTypeImage` and `OpTypePipe`.
fn opaque_kind(parameter: Value) -> Option<ArgumentKind> {
    let access = |code: u32| match code {
        0 => Access::ReadOnly,
        1 => Access::WriteOnly,
        _ => Access::ReadWrite,
    };
    let (name, numbers) = parameter.ty().opaque()?;
    Some(match (name.as_str(), numbers.as_slice()) {
        ("spirv.Image", &[dimensions, depth, arrayed, .., code]) => {
            let ty = match (dimensions, depth == 1, arrayed == 1) {
                (0, _, false) => ImageType::D1,
                (0, _, true) => ImageType::D1Array,
                (2, ..) => ImageType::D3,
                (5, ..) => ImageType::D1Buffer,
                (_, false, false) => ImageType::D2,
                (_, false, true) => ImageType::D2Array,
                (_, true, false) => ImageType::D2Depth,
                (_, true, true) => ImageType::D2ArrayDepth,
            };
            ArgumentKind::Image(ty, access(code))
        }
        ("spirv.Pipe", &[code]) => ArgumentKind::Pipe(access(code)),
        ("spirv.Sampler", _) => ArgumentKind::Sampler,
        ("spirv.Queue", _) => ArgumentKind::Queue,
        _ => return None,
    })
}

/// SPIR 1.2 tells images and samplers from pointers and integers by their types' names alone.
fn named_kind(type_name: &str, access: &str, qualifiers: &str) -> Option<ArgumentKind> {
    let access = match access {
        "write_only" => Access::WriteOnly,
        "read_write" => Access::ReadWrite,
        _ => Access::ReadOnly,
    };
    let ty = match type_name {
        _ if qualifiers.contains("pipe") => return Some(ArgumentKind::Pipe(access)),
        "sampler_t" => return Some(ArgumentKind::Sampler),
        "image1d_t" => ImageType::D1,
        "image1d_array_t" => ImageType::D1Array,
        "image1d_buffer_t" => ImageType::D1Buffer,
        "image2d_t" => ImageType::D2,
        "image2d_array_t" => ImageType::D2Array,
        "image2d_depth_t" => ImageType::D2Depth,
        "image2d_array_depth_t" => ImageType::D2ArrayDepth,
        "image3d_t" => ImageType::D3,
        _ => return None,
    };
    Some(ArgumentKind::Image(ty, access))
}

fn plain_kind(parameter: Value) -> ArgumentKind {
    let ty = parameter.ty();
    match ty.is_pointer().then(|| ty.address_space()) {
        Some(space::CONSTANT) => ArgumentKind::Constant,
        Some(space::LOCAL) => ArgumentKind::Local,
        Some(_) => ArgumentKind::Global,
        // Code is specialised on an integer's 64 bits, and `long long` has more.
        None if ty.is_int() && ty.bits() <= 64 => ArgumentKind::Integer,
        None => ArgumentKind::Value,
    }
}

/// The text of `CL_KERNEL_ATTRIBUTES`.
fn attributes(function: Value) -> String {
    let mut words = Vec::new();
    for name in ["reqd_work_group_size", "work_group_size_hint", "intel_reqd_sub_group_size"] {
        let sizes: Vec<String> = numbers(function, name).iter().map(u64::to_string).collect();
        if !sizes.is_empty() {
            words.push(format!("{name}({})", sizes.join(",")));
        }
    }
    if let [example, signed] = items(function, "vec_type_hint")[..] {
        let (ty, scalar) = (example.ty(), example.ty().scalar());
        let sign = if scalar.is_int() && signed.is_zero() { "u" } else { "" };
        let base = match (scalar.is_int(), scalar.bits()) {
            (true, 8) => "char",
            (true, 16) => "short",
            (true, 32) => "int",
            (true, _) => "long",
            (false, 16) => "half",
            (false, 32) => "float",
            (false, _) => "double",
        };
        let lanes = if ty.is_vector() { ty.lanes().to_string() } else { String::new() };
        words.push(format!("vec_type_hint({sign}{base}{lanes})"));
    }
    words.join(" ")
}
