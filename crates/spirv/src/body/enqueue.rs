//! Device-side enqueue, as the calls that Clang makes for it.
//!
//! LLVM's SPIR-V writers pass a range, and the size of a local argument, through a pointer, where the
//! specification has the value. Both forms are taken.

use super::calls::{const_pointer, pointer, signed, unsigned};
use super::{Body, Handled, emit};
use crate::error::{Result, bail, ensure, error};
use crate::parse::Instruction;
use crate::symbols::checked_alignment;
use crate::types::{GENERIC, GLOBAL, INT, LOCAL, LONG, PRIVATE, Type};
use crate::value::{Value, list, quoted};
use rspirv::spirv::Op;
use std::rc::Rc;

/// OpenCL C's `ndrange_t` has its dimensions, and then three sizes each for the offset, the global size
/// and the local size.
const RANGE_BYTES: u64 = 80;
/// The place in it, counted in sizes, of each operand of `OpBuildNDRange`.
const RANGE_PLACES: [u64; 3] = [4, 7, 1];

/// The operands of `OpEnqueueKernel` that come before its block's, and before its local sizes.
const BEFORE_BLOCK: usize = 6;
const BEFORE_LOCAL_SIZES: usize = 10;

/// A block's kernel and literal, as Clang passes them.
struct Block {
    arguments: [Value; 2],
    local_parameters: usize,
}

impl Body<'_, '_> {
    pub(super) fn enqueue(&mut self, instruction: &Instruction, ty: &Type) -> Handled {
        let event =
            |body: &mut Self| signed(&body.operand(instruction, 0)?.expect(&Type::DeviceEvent)?);
        Ok(Some(match instruction.op {
            Op::GetDefaultQueue => self.built_in("get_default_queue", &Type::Queue, &[]),
            Op::CreateUserEvent => self.built_in("create_user_event", &Type::DeviceEvent, &[]),
            Op::RetainEvent | Op::ReleaseEvent => {
                let retains = instruction.op == Op::RetainEvent;
                let (name, event) =
                    (if retains { "retain_event" } else { "release_event" }, event(self)?);
                self.built_in(name, &Type::Void, &[event])
            }
            Op::IsValidEvent => {
                let event = event(self)?;
                self.built_in("is_valid_event", &Type::Bool, &[event])
            }
            Op::SetUserEventStatus => {
                let arguments = [event(self)?, signed(&self.int_operand(instruction, 1)?)?];
                self.built_in("set_user_event_status", &Type::Void, &arguments)
            }
            Op::CaptureEventProfilingInfo => {
                let (name, place) =
                    (self.int_operand(instruction, 1)?, self.operand(instruction, 2)?);
                let place = pointer(&self.in_space(&place, GLOBAL)?, &Type::Void)?;
                let arguments = [event(self)?, signed(&name)?, place];
                self.built_in("capture_event_profiling_info", &Type::Void, &arguments)
            }
            Op::EnqueueMarker => {
                let queue = self.operand(instruction, 0)?.expect(&Type::Queue)?;
                let [count, wait_list, result] = self.events(instruction, 1)?;
                let arguments = [
                    signed(&queue)?,
                    unsigned(&count)?,
                    const_pointer(&wait_list, &Type::DeviceEvent)?,
                    pointer(&result, &Type::DeviceEvent)?,
                ];
                self.built_in("enqueue_marker", &INT, &arguments)
            }
            Op::EnqueueKernel => self.enqueue_kernel(instruction)?,
            Op::BuildNDRange => self.build_range(instruction, ty)?,
            _ => return self.block_query(instruction),
        }))
    }

    fn block_query(&mut self, instruction: &Instruction) -> Handled {
        let (name, first) = match instruction.op {
            Op::GetKernelWorkGroupSize => ("work_group_size", None),
            Op::GetKernelPreferredWorkGroupSizeMultiple => {
                ("preferred_work_group_size_multiple", None)
            }
            Op::GetKernelMaxNumSubgroups => ("max_num_sub_groups", None),
            Op::GetKernelNDrangeSubGroupCount => {
                ("sub_group_count_for_ndrange", Some(self.range(instruction, 0)?))
            }
            Op::GetKernelNDrangeMaxSubGroupSize => {
                ("max_sub_group_size_for_ndrange", Some(self.range(instruction, 0)?))
            }
            Op::GetKernelLocalSizeForSubgroupCount => {
                ("local_size_for_sub_group_count", Some(self.int_operand(instruction, 0)?))
            }
            _ => return Ok(None),
        };
        let block = self.block(instruction, first.is_some().into())?;
        let arguments: Vec<&Value> = first.iter().chain(&block.arguments).collect();
        Ok(Some(self.external(&format!("__get_kernel_{name}_impl"), &INT, &arguments)))
    }

    fn enqueue_kernel(&mut self, instruction: &Instruction) -> Result<Value> {
        let queue = self.operand(instruction, 0)?.expect(&Type::Queue)?;
        let mut arguments =
            vec![queue, self.int_operand(instruction, 1)?, self.range(instruction, 2)?];
        arguments.extend(self.events(instruction, 3)?);
        let Block { arguments: block, local_parameters } = self.block(instruction, BEFORE_BLOCK)?;
        let sizes = self.all(instruction.rest(BEFORE_LOCAL_SIZES))?;
        ensure!(
            sizes.len() == local_parameters,
            "it gives {} local sizes to a function with {local_parameters} local parameters",
            sizes.len()
        );
        let array = self.allocate("sizes", &Type::Array(Rc::new(LONG), sizes.len() as u64), 8);
        for (index, mut size) in (0..).zip(sizes) {
            if let Type::Pointer(..) = size.ty {
                let ty = self.module.pointee(&size.ty)?;
                size = emit!(self, &ty, "load {ty}, {size}");
            }
            self.store_size(&size, &array, index)?;
        }
        arguments.extend(block.into_iter().chain([Value::int(local_parameters as u32), array]));
        let arguments: Vec<&Value> = arguments.iter().collect();
        Ok(self.external("__enqueue_kernel_events_varargs", &INT, &arguments))
    }

    fn int_operand(&mut self, instruction: &Instruction, index: usize) -> Result<Value> {
        let value = self.operand(instruction, index)?;
        self.resize(&value, &INT, true)
    }

    /// The wait list's length, the wait list, and the place for the command's event.
    fn events(&mut self, instruction: &Instruction, first: usize) -> Result<[Value; 3]> {
        let [wait_list, result] = self.operands_from(instruction, first + 1)?;
        let count = self.int_operand(instruction, first)?;
        Ok([count, self.generic(&wait_list)?, self.generic(&result)?])
    }

    fn generic(&mut self, pointer: &Value) -> Result<Value> {
        if pointer.may_be_zero() {
            return Ok(Value::zero(&Type::pointer(GENERIC)));
        }
        self.in_space(pointer, GENERIC)
    }

    /// The address of a private `ndrange_t`.
    fn range(&mut self, instruction: &Instruction, index: usize) -> Result<Value> {
        let mut range = self.operand(instruction, index)?;
        if let Type::Pointer(..) = range.ty {
            let ty = self.module.pointee(&range.ty)?;
            range = emit!(self, &ty, "load {ty}, {range}");
        }
        let copy = self.allocate_range(&range.ty)?;
        self.statement(format_args!("store {range}, {copy}"));
        Ok(copy)
    }

    fn allocate_range(&mut self, ty: &Type) -> Result<Value> {
        ensure!(
            matches!(ty, Type::Struct(_)) && ty.size() == RANGE_BYTES,
            "a range must be a structure of a 32-bit integer and three arrays of three 64-bit ones"
        );
        Ok(self.allocate("range", ty, 8))
    }

    fn build_range(&mut self, instruction: &Instruction, ty: &Type) -> Result<Value> {
        let range = self.allocate_range(ty)?;
        self.statement(format_args!("store {}, {range}", Value::zero(ty)));
        let operands: [Value; 3] = self.operands(instruction)?;
        let dimensions = operands[0].ty.count().unwrap_or(1);
        ensure!((1..=3).contains(&dimensions), "a range has 1 to 3 dimensions, not {dimensions}");
        self.statement(format_args!("store i32 {dimensions}, {range}"));
        for (sizes, first) in operands.iter().zip(RANGE_PLACES) {
            let sizes = sizes.clone().expect(&operands[0].ty)?;
            for axis in 0..dimensions {
                let size = match &sizes.ty {
                    Type::Array(element, _) => emit!(self, element, "extractvalue {sizes}, {axis}"),
                    _ => sizes.clone(),
                };
                self.store_size(&size, &range, first + axis)?;
            }
        }
        Ok(emit!(self, ty, "load {ty}, {range}"))
    }

    /// Sets an element of an array of 64-bit integers.
    fn store_size(&mut self, size: &Value, array: &Value, index: u64) -> Result<()> {
        ensure!(matches!(size.ty, Type::Int(_)), "a size must be an integer, not {}", size.ty);
        let size = self.resize(size, &LONG, false)?;
        let place = emit!(self, &array.ty, "getelementptr inbounds i64, {array}, i64 {index}");
        self.statement(format_args!("store {size}, {place}"));
        Ok(())
    }

    /// Reads the operands Invoke, Param, Param Size and Param Align, and defines the block's kernel.
    fn block(&mut self, instruction: &Instruction, first: usize) -> Result<Block> {
        let id = instruction.word(first)?;
        let function = self.module.functions.get(&id).cloned();
        let function = function.ok_or_else(|| error!("%{id} is not a function"))?;
        let [literal, bytes, alignment] = self.operands_from(instruction, first + 1)?;
        let (bytes, alignment) =
            (bytes.integer()?, checked_alignment(alignment.integer()?.max(1))?);
        ensure!(bytes < 1 << 31, "its parameter of {bytes} bytes is too large for any queue");

        let is_local = |ty: &Type| *ty == Type::pointer(LOCAL);
        let (own, locals) = match function.parameters.split_first() {
            Some((own, locals))
                if matches!(own.ty, Type::Pointer(GENERIC | PRIVATE, _))
                    && locals.iter().all(|it| is_local(&it.ty))
                    && function.result == Type::Void
                    && !function.is_intrinsic =>
            {
                (own, locals)
            }
            _ => bail!(
                "%{id} must return void, and take a Generic or Function pointer and then Workgroup ones"
            ),
        };
        let generic = Type::pointer(GENERIC);
        let (cast, passed) = match own.ty == generic {
            true => (String::new(), "%literal"),
            false => (format!("%own = addrspacecast {generic} %literal to ptr\n  "), "%own"),
        };
        let with_locals = |first: String| {
            let rest = locals.iter().map(|it| format!("{} %v{}", it.ty, it.id));
            list([first].into_iter().chain(rest))
        };
        let symbol = format!("@{}", quoted(&format!("block{id}.{}", function.name)));
        let definition = format!(
            "define internal spir_kernel void {symbol}({}) #0 \"sorrel-literal\"=\"{bytes},{alignment}\" {{\n  \
             {cast}call spir_func void {}({})\n  ret void\n}}\n",
            with_locals(format!("{generic} %literal")),
            function.symbol,
            with_locals(format!("{} {passed}", own.ty)),
        );
        self.module.charge(definition.len())?;
        let known = self.module.imports.entry(symbol.clone()).or_insert_with(|| definition.clone());
        ensure!(*known == definition, "%{id} has had a parameter of another size or alignment");

        let kernel =
            Value::new(generic.clone(), &format!("addrspacecast (ptr {symbol} to {generic})"));
        Ok(Block { arguments: [kernel, self.generic(&literal)?], local_parameters: locals.len() })
    }
}
