//! Entry points. Each becomes a kernel that only calls its function, as in Clang's output, so one
//! function may serve several entry points and be called as well.

use crate::error::{Result, bail, ensure, error};
use crate::module::Module;
use crate::parse::Instruction;
use crate::symbols::{Function, Parameter};
use crate::types::{CONSTANT, GENERIC, PRIVATE, Type};
use crate::value::quoted;
use rspirv::spirv::{Decoration, ExecutionMode, ExecutionModel, FunctionParameterAttribute, Op};
use std::collections::HashMap;

/// The most entry points that may share one function.
const MAX_ALIASES: usize = 64;

pub struct EntryPoint<'a> {
    instruction: &'a Instruction<'a>,
    name: String,
}

impl<'a> Module<'a> {
    pub fn declare_entry_point(&mut self, instruction: &'a Instruction<'a>) -> Result<()> {
        ensure!(
            instruction.word(0)? == ExecutionModel::Kernel as u32,
            "OpenCL runs the execution model Kernel alone"
        );
        let name = instruction.string(2)?;
        ensure!(
            !name.is_empty() && !name.starts_with("llvm."),
            "a kernel cannot have the name \"{name}\""
        );
        ensure!(
            self.symbols.insert(format!("@{}", quoted(&name))),
            "two entry points have the name {name}"
        );
        self.kernel_names.insert(name.clone());
        self.entry_points.push(EntryPoint { instruction, name });
        Ok(())
    }

    pub fn declare_mode(&mut self, instruction: &'a Instruction<'a>) -> Result<()> {
        self.modes.entry(instruction.word(0)?).or_default().push(instruction);
        Ok(())
    }

    pub fn define_kernels(&mut self) -> Result<()> {
        let spellings = self.spellings();
        let mut aliases = HashMap::new();
        for entry in std::mem::take(&mut self.entry_points) {
            let count = aliases.entry(entry.instruction.word(1)?).or_insert(0);
            *count += 1;
            let result = if *count > MAX_ALIASES {
                Err(error!("more than {MAX_ALIASES} entry points share its function"))
            } else {
                self.define_kernel(&entry, &spellings)
            };
            result.map_err(|error| error.at(entry.instruction))?;
        }
        Ok(())
    }

    /// The source's own words for the argument types, which LLVM's SPIR-V writer can keep in strings
    /// such as `kernel_arg_type.add.float*,uint,`. The key is all up to the second dot.
    fn spellings(&self) -> HashMap<String, Vec<String>> {
        let spelling = |text: &String| {
            let (key, names) = text.strip_suffix(',')?.rsplit_once('.')?;
            key.starts_with("kernel_arg_type")
                .then(|| (key.to_owned(), names.split(',').map(str::to_owned).collect()))
        };
        self.strings.values().filter_map(spelling).collect()
    }

    fn define_kernel(
        &mut self,
        entry: &EntryPoint,
        spellings: &HashMap<String, Vec<String>>,
    ) -> Result<()> {
        let id = entry.instruction.word(1)?;
        let function =
            self.functions.get(&id).cloned().ok_or_else(|| error!("%{id} is not a function"))?;
        ensure!(function.result == Type::Void, "a kernel must return void");
        // LLVM's SPIR-V writer lists each block as an entry point, which the host cannot launch.
        let first = function.parameters.first().map(|parameter| &parameter.ty);
        if self.has_device_enqueue && first == Some(&Type::pointer(GENERIC)) {
            return Ok(());
        }
        let mut attachments = self.argument_metadata(&entry.name, &function, spellings)?;
        for mode in self.modes.get(&id).cloned().unwrap_or_default() {
            attachments += &self.mode_metadata(mode).map_err(|error| error.at(mode))?;
        }
        let mut location = String::new();
        if let Some(start) = self.function_lines.get(&id).copied() {
            let subprogram = self.metadata.subprogram(&entry.name, start);
            attachments += &format!(" !dbg {}", subprogram.node);
            location = format!(", !dbg {}", self.metadata.location(subprogram, start));
        }
        let (name, body, parameters) =
            (quoted(&entry.name), &function.symbol, function.parameter_list());
        let text = format!(
            "define spir_kernel void @{name}({parameters}) #0{attachments} {{ ; OpEntryPoint\n  \
             call spir_func void {body}({parameters}){location}\n  ret void\n}}\n"
        );
        self.charge(text.len())?;
        self.text += &text;
        Ok(())
    }

    fn argument_metadata(
        &mut self,
        kernel: &str,
        function: &Function,
        spellings: &HashMap<String, Vec<String>>,
    ) -> Result<String> {
        let parameters = &function.parameters;
        let spaces = parameters
            .iter()
            .map(|parameter| Ok(format!("i32 {}", self.argument_space(parameter)?)));
        let spaces = spaces.collect::<Result<Vec<_>>>()?;
        let spelled = |key: &str| {
            spellings
                .get(&format!("{key}.{kernel}"))
                .filter(|names| names.len() == parameters.len())
                .cloned()
        };
        let base_types: Vec<_> =
            parameters.iter().map(|parameter| self.type_name(&parameter.ty)).collect();
        let types = spelled("kernel_arg_type").unwrap_or_else(|| base_types.clone());
        let qualifiers = spelled("kernel_arg_type_qual")
            .unwrap_or_else(|| parameters.iter().map(|each| self.qualifiers(each)).collect());
        let names: Option<Vec<_>> =
            parameters.iter().map(|parameter| self.names.get(&parameter.id)).collect();
        let access = parameters.iter().map(|parameter| match parameter.ty {
            Type::Image(crate::types::Image { access, .. }) | Type::Pipe(access) => {
                ["read_only", "write_only", "read_write"][access as usize]
            }
            _ => "none",
        });
        let mut text = format!(
            " !kernel_arg_addr_space {} !kernel_arg_access_qual {} !kernel_arg_type {} !kernel_arg_base_type {} !kernel_arg_type_qual {}",
            self.metadata.tuple(spaces),
            self.metadata.strings(access),
            self.metadata.strings(types),
            self.metadata.strings(base_types),
            self.metadata.strings(qualifiers),
        );
        if let Some(names) = names {
            text += &format!(" !kernel_arg_name {}", self.metadata.strings(names));
        }
        Ok(text)
    }

    fn argument_space(&self, parameter: &Parameter) -> Result<u32> {
        let id = parameter.id;
        Ok(match parameter.ty {
            Type::Pointer(PRIVATE, _)
                if self.decorations.has_attribute(id, FunctionParameterAttribute::ByVal) =>
            {
                PRIVATE
            }
            Type::Pointer(PRIVATE | GENERIC, _) => {
                bail!(
                    "its parameter %{id} must point to CrossWorkgroup, UniformConstant or Workgroup memory"
                )
            }
            Type::Event | Type::DeviceEvent | Type::ReserveId => {
                bail!("its parameter %{id} has a type that the host cannot pass")
            }
            Type::Pointer(space, _) => space,
            Type::Image(_) | Type::Pipe(_) => 1,
            _ => PRIVATE,
        })
    }

    fn type_name(&self, ty: &Type) -> String {
        let named = |ty: &Type| match ty {
            Type::Image(image) => format!("{}_t", image.stem()),
            Type::Sampler => "sampler_t".to_owned(),
            Type::Pipe(_) => "pipe".to_owned(),
            Type::Queue => "queue_t".to_owned(),
            Type::Bool => "bool".to_owned(),
            Type::Struct(definition) => {
                let name = self.names.get(&definition.id).map_or("struct", String::as_str);
                name.chars().take(256).collect::<String>().replacen('.', " ", 1)
            }
            _ => ty.c_name(true).unwrap_or_else(|_| "void".to_owned()),
        };
        let target = || self.pointee(ty).map_or("void".to_owned(), |target| named(&target));
        match ty {
            Type::Pointer(PRIVATE, _) => target(),
            Type::Pointer(..) => target() + "*",
            _ => named(ty),
        }
    }

    fn qualifiers(&self, Parameter { id, ty, .. }: &Parameter) -> String {
        let space = match ty {
            Type::Pipe(_) => return "pipe".to_owned(),
            Type::Pointer(space, _) if *space != PRIVATE => *space,
            _ => return String::new(),
        };
        let qualifiers = [
            (self.is_restrict(*id), "restrict"),
            (
                space == CONSTANT
                    || self.decorations.has_attribute(*id, FunctionParameterAttribute::NoWrite),
                "const",
            ),
            (self.decorations.has(*id, Decoration::Volatile), "volatile"),
        ];
        qualifiers
            .iter()
            .filter(|(present, _)| *present)
            .map(|(_, word)| *word)
            .collect::<Vec<_>>()
            .join(" ")
    }

    fn mode_metadata(&mut self, instruction: &Instruction) -> Result<String> {
        let number = instruction.word(1)?;
        let (name, count) = match ExecutionMode::from_u32(number) {
            Some(ExecutionMode::LocalSize | ExecutionMode::LocalSizeId) => {
                ("reqd_work_group_size", 3)
            }
            Some(ExecutionMode::LocalSizeHint | ExecutionMode::LocalSizeHintId) => {
                ("work_group_size_hint", 3)
            }
            Some(ExecutionMode::SubgroupSize) => ("intel_reqd_sub_group_size", 1),
            Some(ExecutionMode::SubgroupsPerWorkgroup | ExecutionMode::SubgroupsPerWorkgroupId) => {
                ("required_num_sub_groups", 1)
            }
            Some(ExecutionMode::VecTypeHint) => return self.vector_hint(instruction.word(2)?),
            Some(mode) if needs_nothing(mode) => return Ok(String::new()),
            Some(mode) => bail!("Sorrel lacks the execution mode {mode:?}"),
            None => bail!("Sorrel lacks the execution mode with number {number}"),
        };
        let mut sizes = Vec::new();
        for index in 2..2 + count {
            let word = instruction.word(index)?;
            let size = if instruction.op == Op::ExecutionModeId {
                self.integer(word)?
            } else {
                word.into()
            };
            ensure!((1..1 << 31).contains(&size), "{size} is not a possible size");
            sizes.push(format!("i32 {size}"));
        }
        Ok(format!(" !{name} {}", self.metadata.tuple(sizes)))
    }

    /// The hint's high half counts the components, and its low half picks their type.
    fn vector_hint(&mut self, hint: u32) -> Result<String> {
        let scalars =
            [8, 16, 32, 64].map(Type::Int).into_iter().chain([16, 32, 64].map(Type::Float));
        let scalar = scalars.into_iter().nth(hint as usize & 0xffff);
        match (scalar, (hint >> 16).max(1)) {
            (Some(scalar), lanes @ (1 | 2 | 3 | 4 | 8 | 16)) => {
                let hint = [
                    format!("{} poison", scalar.times(lanes)),
                    format!("i32 {}", u8::from(scalar.is_integer())),
                ];
                Ok(format!(" !vec_type_hint {}", self.metadata.tuple(hint)))
            }
            _ => bail!("the vector type hint {hint:#x} names no type"),
        }
    }
}

/// Hints, promises about launches, and what Sorrel does anyway: it contracts only where told to.
fn needs_nothing(mode: ExecutionMode) -> bool {
    use ExecutionMode as M;
    matches!(
        mode,
        M::ContractionOff
            | M::DenormPreserve
            | M::SignedZeroInfNanPreserve
            | M::RoundingModeRTE
            | M::FPFastMathDefault
            | M::MaxWorkgroupSizeINTEL
            | M::MaxWorkDimINTEL
            | M::NoGlobalOffsetINTEL
            | M::NumSIMDWorkitemsINTEL
            | M::SchedulerTargetFmaxMhzINTEL
            | M::MaximumRegistersINTEL
            | M::MaximumRegistersIdINTEL
            | M::NamedMaximumRegistersINTEL
    )
}
