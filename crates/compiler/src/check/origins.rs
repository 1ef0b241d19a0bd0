//! Follows a pointer back to the object that it was derived from, and computes its offset there.
//!
//! The offset is a sum of the indices on the way, and never the difference of two addresses. So an
//! index that jumps into another object is still a fault, and private arrays stay free to move.

use super::support;
use crate::llvm::{Builder, Opcode, Value, ValueKind, space};
use crate::middle::primitives::Primitive;
use sorrel_protocol::check::{self, Extent, FIRST_VARIABLE, NULL_OBJECT, UNKNOWN_OBJECT, Variable};
use sorrel_protocol::job::Specialisation;
use sorrel_protocol::metadata::{ArgumentKind, Kernel};
use sorrel_protocol::ranges::Input;
use std::collections::{HashMap, HashSet};
use std::mem::offset_of;

/// Each is a 64-bit integer.
#[derive(Clone, Copy)]
pub struct Bounds {
    pub object: Value,
    pub offset: Value,
    pub bytes: Value,
    pub writable_bytes: Value,
}

impl Bounds {
    fn fields(self) -> [Value; 4] {
        [self.object, self.offset, self.bytes, self.writable_bytes]
    }

    fn from_fields([object, offset, bytes, writable_bytes]: [Value; 4]) -> Self {
        Self { object, offset, bytes, writable_bytes }
    }

    pub fn is_unknown(self) -> bool {
        self.object.as_u64() == Some(UNKNOWN_OBJECT)
    }
}

/// The bounds of one function's pointers.
pub struct Origins<'a> {
    function: Value,
    /// Present if the function is a kernel.
    kernel: Option<&'a Kernel>,
    launch: Option<&'a Specialisation>,
    variables: &'a mut Vec<Variable>,
    known: HashMap<Value, Bounds>,
    /// The loads of the bounds of the kernel's arguments.
    pub inputs: HashMap<Value, Input>,
}

/// The pointers that this one is made from.
fn sources(pointer: Value) -> Vec<Value> {
    match pointer.opcode() {
        Some(
            Opcode::LLVMGetElementPtr
            | Opcode::LLVMAddrSpaceCast
            | Opcode::LLVMBitCast
            | Opcode::LLVMFreeze,
        ) => {
            vec![pointer.operand(0)]
        }
        Some(Opcode::LLVMPHI) => pointer.operands().collect(),
        Some(Opcode::LLVMSelect) => pointer.operands().skip(1).collect(),
        _ => Vec::new(),
    }
}

/// The one pointer that this one comes from on every path, if there is one.
pub fn only_root(pointer: Value) -> Option<Value> {
    let (mut seen, mut pending, mut root) = (HashSet::from([pointer]), vec![pointer], None);
    while let Some(next) = pending.pop() {
        let sources = sources(next);
        if sources.is_empty() && root.replace(next).is_some() {
            return None;
        }
        pending.extend(sources.into_iter().filter(|&source| seen.insert(source)));
    }
    root
}

/// The private variable that a pointer lies in or near, if its offset is a constant.
pub fn constant_root(pointer: Value) -> Option<Value> {
    match pointer.opcode()? {
        Opcode::LLVMAlloca => Some(pointer),
        Opcode::LLVMGetElementPtr | Opcode::LLVMAddrSpaceCast => pointer
            .operands()
            .skip(1)
            .all(|index| index.as_u64().is_some())
            .then(|| constant_root(pointer.operand(0)))?,
        _ => None,
    }
}

impl<'a> Origins<'a> {
    pub fn new(
        function: Value,
        kernel: Option<&'a Kernel>,
        launch: Option<&'a Specialisation>,
        variables: &'a mut Vec<Variable>,
    ) -> Self {
        Self { function, kernel, launch, variables, known: HashMap::new(), inputs: HashMap::new() }
    }

    /// Whether this is the built-in library's own memory: pixels, a pipe, or that of collectives.
    pub fn is_internal(&self, root: Value) -> bool {
        if !root.is(Opcode::LLVMIntToPtr) {
            return root.is_variable() && root.name() == "collective.memory";
        }
        let mut address = root.operand(0);
        while address.is(Opcode::LLVMAdd) {
            address = address.operand(0);
        }
        Primitive::called_by(address) == Some(Primitive::ImageField)
            || matches!(self.argument(address), Some((_, ArgumentKind::Pipe(_))))
    }

    pub fn bounds(&mut self, pointer: Value) -> Bounds {
        if let Some(&bounds) = self.known.get(&pointer) {
            return bounds;
        }
        let bounds = match (pointer.opcode(), sources(pointer).first()) {
            (Some(Opcode::LLVMPHI | Opcode::LLVMSelect), _) => self.choice(pointer),
            (Some(Opcode::LLVMGetElementPtr), Some(&base)) => {
                let bounds = self.bounds(base);
                Bounds { offset: self.after(pointer).add_steps(bounds.offset, pointer), ..bounds }
            }
            (_, Some(&source)) => self.bounds(source),
            (_, None) => self.root(pointer),
        };
        self.known.insert(pointer, bounds);
        bounds
    }

    /// A builder at the first place where `value` is known.
    fn after(&self, value: Value) -> Builder {
        let next = value.is_instruction().then(|| value.next()).flatten();
        Builder::before(next.unwrap_or_else(|| self.function.entry().first()))
    }

    /// A phi or a select. Where all its choices lie in one object, only the offset is chosen.
    fn choice(&mut self, pointer: Value) -> Bounds {
        let shared = only_root(pointer).map(|root| self.bounds(root));
        let fixed =
            |field: usize| shared.filter(|_| field != 1).map(|bounds| bounds.fields()[field]);
        let (builder, word) = (Builder::before(pointer), pointer.context().int(64));
        if pointer.is(Opcode::LLVMSelect) {
            let [yes, no] = [1, 2].map(|operand| self.bounds(pointer.operand(operand)).fields());
            let builder = Builder::before(pointer);
            let select = |field: usize| builder.select(pointer.operand(0), yes[field], no[field]);
            return Bounds::from_fields(std::array::from_fn(|it| {
                fixed(it).unwrap_or_else(|| select(it))
            }));
        }
        let fields = std::array::from_fn(|field| fixed(field).unwrap_or_else(|| builder.phi(word)));
        self.known.insert(pointer, Bounds::from_fields(fields));
        for (value, block) in pointer.incoming() {
            let incoming = self.bounds(value).fields();
            for field in (0..4).filter(|&field| fixed(field).is_none()) {
                fields[field].add_incoming(incoming[field], block);
            }
        }
        Bounds::from_fields(fields)
    }

    fn argument(&self, value: Value) -> Option<(u32, ArgumentKind)> {
        let kernel = self.kernel.filter(|_| value.kind() == ValueKind::LLVMArgumentValueKind)?;
        let index = self.function.parameters().iter().position(|&it| it == value)?;
        Some((index as u32, kernel.arguments[index].kind))
    }

    fn root(&mut self, pointer: Value) -> Bounds {
        let context = pointer.context();
        let constant = |object: u64, bounds: check::Bounds| {
            Bounds::from_fields(
                [object, bounds.offset, bounds.bytes, bounds.writable_bytes]
                    .map(|it| context.i64(it)),
            )
        };
        let unknown = constant(UNKNOWN_OBJECT, check::Bounds::OPEN);
        if self.is_internal(pointer) || pointer.is_undef() {
            return unknown;
        }
        if pointer.is_constant() && pointer.is_zero() {
            return constant(NULL_OBJECT, check::Bounds::default());
        }
        if let Some(variable) = variable(self.function, pointer) {
            let (object, bytes) = (FIRST_VARIABLE + self.variables.len() as u64, variable.bytes);
            let writable_bytes =
                if pointer.is_variable() && pointer.is_read_only() { 0 } else { bytes };
            self.variables.push(variable);
            return constant(object, check::Bounds { offset: 0, bytes, writable_bytes });
        }
        let builder = self.after(pointer);
        let (object, address) = match (self.argument(pointer), pointer.ty().address_space()) {
            (Some((_, ArgumentKind::Value)), _) | (None, space::PRIVATE | space::LOCAL) => {
                return unknown;
            }
            (Some((index, _)), _) => {
                let known =
                    self.launch.iter().flat_map(|launch| &launch.bounds).find(|it| it.0 == index);
                if let Some(&(_, bounds)) = known {
                    return constant(index.into(), bounds);
                }
                (context.i64(index.into()), None)
            }
            (None, _) => {
                let address = builder.coerce(pointer, context.int(64));
                (support::find(&builder, address), Some(address))
            }
        };
        let state = support::state(&builder);
        let field = |offset| support::extent(&builder, state, object, offset);
        let mut offset = field(offset_of!(Extent, offset));
        if let Some(address) = address {
            offset = builder.add(offset, builder.sub(address, field(offset_of!(Extent, address))));
        }
        let (bytes, writable_bytes) =
            (field(offset_of!(Extent, bytes)), field(offset_of!(Extent, writable_bytes)));
        if let Some((index, _)) = self.argument(pointer) {
            let inputs = [Input::Offset, Input::Bytes, Input::WritableBytes].map(|it| it(index));
            self.inputs.extend([offset, bytes, writable_bytes].into_iter().zip(inputs));
        }
        Bounds { object, offset, bytes, writable_bytes }
    }
}

/// Clang calls a kernel's variable `kernel.name`, and LLVM adds suffixes after more dots.
fn variable(function: Value, pointer: Value) -> Option<Variable> {
    let (layout, symbol) = (function.module().layout(), pointer.name());
    let mut words = symbol.split('.');
    let (name, bytes) = if pointer.is(Opcode::LLVMAlloca) {
        (
            words.next(),
            layout.size(pointer.allocated_type()).saturating_mul(pointer.operand(0).as_u64()?),
        )
    } else if pointer.is_variable() {
        let is_name = |word: &&str| !word.starts_with(|letter: char| letter.is_ascii_digit());
        (words.rfind(is_name), layout.size(pointer.value_type()))
    } else {
        return None;
    };
    let memory = match pointer.ty().address_space() {
        space::PRIVATE => "private",
        space::LOCAL => "local",
        space::CONSTANT => "constant",
        _ => "global",
    };
    let description = match name.filter(|name| !name.is_empty()) {
        Some(name) => format!("{memory} variable '{name}'"),
        None => format!("a {memory} variable"),
    };
    // A variable that another module defines is declared with no size.
    (bytes > 0).then_some(Variable { description, bytes })
}
