//! Turns each `printf` into code that appends a record to the launch's buffer.
//!
//! A literal stays with the driver, which prints the records when the launch ends, and any other
//! string is copied into the record. See [`sorrel_protocol::abi::PrintfHeader`] for the layout.

use super::calls::source_line;
use super::primitives::{self, Primitive};
use super::tuning::MAX_INLINE_PRINTS;
use crate::error::{Error, Result};
use crate::llvm::{
    AtomicOperation, AttributeOwner, Builder, IntPredicate, Module, Opcode, Ordering, Value, space,
};
use sorrel_protocol::abi::PrintfHeader;
use sorrel_protocol::metadata::{PrintfArgument, PrintfSite};
use sorrel_protocol::printf::{TextLimit, text_limits};
use std::collections::HashSet;
use std::mem::offset_of;

const WORD: u64 = 8;

enum Field {
    Value(Value),
    /// The bytes of a string.
    Bytes {
        start: Value,
        length: Value,
    },
}

pub fn lower(module: Module) -> Result<Vec<PrintfSite>> {
    let mut sites = Vec::new();
    let used = primitives::calls(module, "printf").into_iter().collect::<HashSet<_>>();
    let mut writers = Writers::default();
    for function in module.definitions().filter(|_| !used.is_empty()).collect::<Vec<_>>() {
        let calls: Vec<_> = function.instructions().filter(|call| used.contains(call)).collect();
        let has_many = calls.len() > MAX_INLINE_PRINTS;
        for call in calls {
            let fields = fields(call, &mut sites)?;
            match fields.iter().map(Field::value).collect::<Option<Vec<_>>>() {
                Some(values) if has_many => writers.replace(call, &values),
                _ => append_record(call, &fields),
            }
        }
    }
    Ok(sites)
}

impl Field {
    fn value(&self) -> Option<Value> {
        match *self {
            Self::Value(value) => Some(value),
            Self::Bytes { .. } => None,
        }
    }
}

/// The functions that append records, one for each signature. The code for a record has three
/// branches, and a function's build time grows faster than its branches do.
#[derive(Default)]
struct Writers(Vec<Value>);

impl Writers {
    fn replace(&mut self, call: Value, values: &[Value]) {
        let signature = call.ty().function(&values.iter().map(|it| it.ty()).collect::<Vec<_>>());
        let known = self.0.iter().copied().find(|it| it.value_type() == signature);
        let writer = known.unwrap_or_else(|| {
            let writer = call.function().module().add_function("printf.record", signature);
            writer.internalise();
            for attribute in ["noinline", "nounwind"] {
                writer.add_attribute(AttributeOwner::Function, attribute);
            }
            let builder = Builder::at_end(writer.append_block());
            let result = builder.freeze(call.ty().undef());
            builder.ret(Some(result));
            append_record(
                result,
                &writer.parameters().into_iter().map(Field::Value).collect::<Vec<_>>(),
            );
            self.0.push(writer);
            writer
        });
        call.replace(Builder::before(call).call(writer, values));
    }
}

/// The parts of a call's record. A format that is one of several literals gets a site for each.
fn fields(call: Value, sites: &mut Vec<PrintfSite>) -> Result<Vec<Field>> {
    let (context, values) = (call.context(), call.arguments());
    let format = values.first().filter(|it| it.ty().is_pointer());
    let mismatch = || Error::MismatchedCall { at: source_line(call), callee: "printf".into() };
    let (&format, values) = (format.ok_or_else(mismatch)?, &values[1..]);
    let (choice, formats) = match choose_literal(call, format) {
        Some((choice, texts)) => (choice, texts.into_iter().map(Some).collect()),
        None => (context.i64(0), vec![None]),
    };
    let site = Builder::before(call).add(choice, context.i64(sites.len() as u64));
    let (mut fields, mut arguments) = (vec![Field::Value(site)], Vec::new());
    if formats == [None] {
        fields.extend(copy(call, format, context.i64(u64::MAX)));
        arguments.push(PrintfArgument::Copied);
    }
    for (index, &value) in values.iter().enumerate() {
        let ty = value.ty().scalar();
        let (bytes, count) = ((ty.bits() / 8).max(1) as u8, value.ty().lanes() as u8);
        let (field, argument) = if ty.is_pointer() {
            let limit = |format: &Option<Vec<u8>>| match format {
                Some(format) => Ok(limit_in(format, index)),
                None => limit_in_any_format(call, value, index),
            };
            let limits = formats.iter().map(limit).collect::<Result<Vec<_>>>()?;
            if !limits.contains(&None)
                && let Some((choice, texts)) = choose_literal(call, value)
            {
                (choice, PrintfArgument::Text(texts))
            } else if limits.iter().any(Option::is_some) {
                let limit = chosen_limit(call, &limits, choice, &values[..index]);
                fields.extend(copy(call, value, limit));
                arguments.push(PrintfArgument::Copied);
                continue;
            } else {
                let address = Builder::before(call).coerce(value, context.int(64));
                (address, PrintfArgument::Integer { bytes, count })
            }
        } else if ty.is_float() {
            (value, PrintfArgument::Float { bytes, count })
        } else if value.ty().is_int() && ty.bits() > 64 {
            // Clang's `long long` has 128 bits, of which `%lld` prints the low half.
            let low = Builder::before(call).coerce(value, context.int(64));
            (low, PrintfArgument::Integer { bytes: 8, count: 1 })
        } else if ty.is_int() {
            (value, PrintfArgument::Integer { bytes, count })
        } else {
            return Err(Error::Unprintable(source_line(call)));
        };
        fields.push(Field::Value(field));
        arguments.push(argument);
    }
    sites.extend(
        formats.into_iter().map(|format| PrintfSite { format, arguments: arguments.clone() }),
    );
    Ok(fields)
}

fn limit_in(format: &[u8], index: usize) -> Option<TextLimit> {
    text_limits(format).get(index).copied().flatten()
}

/// Where the format is not known, a pointer into constant memory is copied, which serves `%s` and
/// `%p` alike. Any other may lead nowhere, so it must be for `%p`.
fn limit_in_any_format(call: Value, pointer: Value, index: usize) -> Result<Option<TextLimit>> {
    if pointer.ty().address_space() == space::CONSTANT {
        return Ok(Some(TextLimit::Whole));
    }
    let prints_address = |text: &Vec<u8>| text_limits(text).get(index) == Some(&None);
    let may_print_text = |text: &Vec<u8>| limit_in(text, index).is_some();
    let texts: Vec<_> = call.function().module().variables().filter_map(literal).collect();
    if texts.iter().any(prints_address) && !texts.iter().any(may_print_text) {
        return Ok(None);
    }
    Err(Error::UnknownFormat(source_line(call)))
}

/// The most bytes of a string that the format with the index `choice` prints.
fn chosen_limit(
    call: Value,
    limits: &[Option<TextLimit>],
    choice: Value,
    earlier: &[Value],
) -> Value {
    let (builder, context) = (Builder::before(call), call.context());
    let given = earlier.last().filter(|it| it.ty().is_int());
    (0..).zip(limits).fold(context.i64(0), |other, (index, limit)| {
        let bytes = match (limit, given) {
            (Some(TextLimit::Whole), _) => context.i64(u64::MAX),
            (Some(TextLimit::Bytes(bytes)), _) => context.i64(*bytes as u64),
            // A negative number is no limit.
            (Some(TextLimit::Given), Some(&given)) => builder.resize(given, context.int(64), true),
            (Some(TextLimit::Given), None) | (None, _) => return other,
        };
        let is_it = builder.compare(IntPredicate::LLVMIntEQ, choice, context.i64(index));
        builder.select(is_it, bytes, other)
    })
}

/// The fields of a [`PrintfArgument::Copied`].
fn copy(call: Value, start: Value, limit: Value) -> [Field; 3] {
    let (builder, context) = (Builder::before(call), call.context());
    let address = builder.coerce(start, context.int(64));
    let is_null = builder.compare(IntPredicate::LLVMIntEQ, address, context.i64(0));
    let limit = builder.select(is_null, context.i64(0), limit);
    let length = count_up(call, limit, |builder, index| {
        let byte = builder.load(context.int(8), builder.offset(start, index), 1);
        builder.compare(IntPredicate::LLVMIntNE, byte, byte.ty().zero())
    });
    [Field::Value(address), Field::Value(length), Field::Bytes { start, length }]
}

/// Puts a loop before `next` that counts from 0 to `end`, or until `body` gives false. Returns the
/// count at which it stops.
fn count_up(next: Value, end: Value, body: impl FnOnce(&Builder, Value) -> Value) -> Value {
    let (context, builder) = (next.context(), Builder::before(next));
    let (head, tail) = (next.block(), next.split_block());
    let [test, step] = [(); 2].map(|()| next.function().append_block());
    head.terminator().erase();
    builder.move_to_end(head);
    builder.jump(test);
    builder.move_to_end(test);
    let count = builder.phi(end.ty());
    builder.branch(builder.compare(IntPredicate::LLVMIntULT, count, end), step, tail);
    builder.move_to_end(step);
    let goes_on = body(&builder, count);
    count.add_incoming(context.i64(0), head);
    count.add_incoming(builder.add(count, context.i64(1)), step);
    builder.branch(goes_on, test, tail);
    count
}

/// The index of the literal that `pointer` points to, and all that it may, if they are known.
fn choose_literal(call: Value, pointer: Value) -> Option<(Value, Vec<Vec<u8>>)> {
    let (builder, context) = (Builder::before(call), call.context());
    let mut candidates = Vec::new();
    trace(pointer, &mut HashSet::new(), &mut candidates)?;
    let mut choice = context.i64(0);
    for (index, (address, _)) in (0..).zip(&candidates).skip(1) {
        let address = builder.coerce(*address, pointer.ty());
        let same = builder.compare(IntPredicate::LLVMIntEQ, pointer, address);
        choice = builder.select(same, context.i64(index), choice);
    }
    let texts: Vec<_> = candidates.into_iter().map(|(_, text)| text).collect();
    (!texts.is_empty()).then_some((choice, texts))
}

fn trace(
    pointer: Value,
    seen: &mut HashSet<Value>,
    found: &mut Vec<(Value, Vec<u8>)>,
) -> Option<()> {
    if !seen.insert(pointer) {
        return Some(());
    }
    let skipped = match pointer.opcode() {
        _ if pointer.is_constant() => {
            return literal(pointer).map(|text| found.push((pointer, text)));
        }
        Some(Opcode::LLVMSelect) => 1,
        Some(Opcode::LLVMPHI | Opcode::LLVMAddrSpaceCast) => 0,
        _ => return None,
    };
    pointer.operands().skip(skipped).try_for_each(|source| trace(source, seen, found))
}

/// The text at a constant address, if nothing can change it.
fn literal(pointer: Value) -> Option<Vec<u8>> {
    let casts = |it: &Value| it.is(Opcode::LLVMGetElementPtr) || it.is(Opcode::LLVMAddrSpaceCast);
    let chain: Vec<_> =
        std::iter::successors(Some(pointer), |it| casts(it).then(|| it.operand(0))).collect();
    let variable = chain.last().filter(|it| it.is_variable() && it.is_read_only())?;
    let mut offset = 0i64;
    for address in chain.iter().filter(|it| it.is(Opcode::LLVMGetElementPtr)) {
        let (step, scaled) = address.steps(variable.module().layout());
        offset = scaled.is_empty().then(|| offset.wrapping_add(step))?;
    }
    let bytes = variable.initializer()?.as_bytes()?;
    bytes.get(offset as usize..)?.split(|&byte| byte == 0).next().map(Vec::from)
}

fn append_record(call: Value, fields: &[Field]) {
    let (context, function) = (call.context(), call.function());
    let (layout, word) = (function.module().layout(), context.int(64));
    let builder = Builder::before(call);
    let padded = |field: &Field| match *field {
        Field::Value(value) => context.i64(layout.store_size(value.ty()).next_multiple_of(WORD)),
        Field::Bytes { length, .. } => {
            builder.and(builder.add(length, context.i64(WORD - 1)), context.i64(!(WORD - 1)))
        }
    };
    let sizes: Vec<Value> = fields.iter().map(padded).collect();
    let bytes = sizes.iter().fold(word.zero(), |sum, &size| builder.add(sum, size));

    let (head, tail) = (call.block(), call.split_block());
    let [write, full, close] = [(); 3].map(|()| function.append_block());
    let builder = Builder::before(call);
    head.terminator().erase();
    builder.move_to_end(head);
    let header =
        builder.call_named(Primitive::PrintfBuffer.symbol(), context.pointer(space::GLOBAL), &[]);
    header.add_attribute_value(AttributeOwner::Function, "memory", 0);
    let at = |offset: usize| builder.offset(header, context.i64(offset as u64));
    let (add, relaxed) =
        (AtomicOperation::LLVMAtomicRMWBinOpAdd, Ordering::LLVMAtomicOrderingMonotonic);
    let start = builder.atomic(add, at(offset_of!(PrintfHeader, used)), bytes, relaxed);
    let capacity = builder.load(word, at(offset_of!(PrintfHeader, capacity)), 8);
    let mut cursor = builder.offset(at(size_of::<PrintfHeader>()), start);
    let record = cursor;
    let has_room =
        |bytes| builder.compare(IntPredicate::LLVMIntULE, builder.add(start, bytes), capacity);
    let fits = has_room(bytes);
    builder.branch(fits, write, full);

    builder.move_to_end(write);
    let written = builder.jump(tail);
    for (field, size) in fields.iter().zip(sizes) {
        match *field {
            Field::Value(value) => Builder::before(written).store(value, cursor, 8),
            Field::Bytes { start, length } => count_up(written, length, |builder, index| {
                let byte = builder.load(context.int(8), builder.offset(start, index), 1);
                builder.store(byte, builder.offset(cursor, index), 1);
                context.int(1).all_ones()
            }),
        };
        cursor = Builder::before(written).offset(cursor, size);
    }

    builder.move_to_end(full);
    builder.branch(has_room(context.i64(WORD)), close, tail);
    builder.move_to_end(close);
    builder.store(word.all_ones(), record, 8);
    builder.jump(tail);

    let builder = Builder::before(call);
    call.replace(builder.select(fits, call.ty().zero(), call.ty().all_ones()));
}
