//! Turns each `printf` into code that appends a record to the launch's buffer.
//!
//! The format stays with the driver, which prints the records when the launch ends. See
//! [`sorrel_protocol::abi::PrintfHeader`] for their layout.

use super::calls::source_line;
use super::primitives::{self, Primitive};
use crate::error::{Error, Result};
use crate::llvm::{
    AtomicOperation, Builder, IntPredicate, Module, Opcode, Ordering, Place, Value, space,
};
use sorrel_protocol::abi::PrintfHeader;
use sorrel_protocol::metadata::{PrintfArgument, PrintfSite};
use std::collections::HashSet;
use std::mem::offset_of;

const WORD: u64 = 8;

pub fn lower(module: Module) -> Result<Vec<PrintfSite>> {
    let mut sites = Vec::new();
    let used = primitives::calls(module, "printf").into_iter().collect::<HashSet<_>>();
    let calls = module.definitions().filter(|_| !used.is_empty()).flat_map(Value::instructions);
    for call in calls.filter(|call| used.contains(call)).collect::<Vec<_>>() {
        let fields = fields(call, &mut sites)?;
        append_record(call, &fields);
    }
    Ok(sites)
}

/// The values of a call's record. A format that is one of several literals gets a site for each.
fn fields(call: Value, sites: &mut Vec<PrintfSite>) -> Result<Vec<Value>> {
    let complaint = |what| Error::NotLiteral { at: source_line(call), what };
    let builder = Builder::before(call);
    let values = call.arguments();
    let (&format, values) = values.split_first().ok_or_else(|| complaint("the format"))?;
    let (choice, formats) =
        choose_literal(&builder, format).ok_or_else(|| complaint("the format"))?;
    let mut fields = vec![builder.add(choice, builder.context().i64(sites.len() as u64))];
    let mut arguments = Vec::new();
    for (index, &value) in values.iter().enumerate() {
        let ty = value.ty().scalar();
        let (bytes, count) = ((ty.bits() / 8).max(1) as u8, value.ty().lanes() as u8);
        let is_text = |format: &Vec<u8>| conversions(format).nth(index) == Some(b's');
        let (field, argument) = if ty.is_pointer() && formats.iter().any(is_text) {
            let literal = choose_literal(&builder, value);
            let (choice, texts) = literal.ok_or_else(|| complaint("a %s argument"))?;
            (choice, PrintfArgument::Text(texts))
        } else if ty.is_pointer() {
            let address = builder.coerce(value, builder.context().int(64));
            (address, PrintfArgument::Integer { bytes, count })
        } else if ty.is_float() {
            (value, PrintfArgument::Float { bytes, count })
        } else if ty.is_int() {
            (value, PrintfArgument::Integer { bytes, count })
        } else {
            return Err(Error::Unprintable(source_line(call)));
        };
        fields.push(field);
        arguments.push(argument);
    }
    sites.extend(
        formats.into_iter().map(|format| PrintfSite { format, arguments: arguments.clone() }),
    );
    Ok(fields)
}

/// The conversion letter for each argument of a format.
fn conversions(format: &[u8]) -> impl Iterator<Item = u8> {
    let mut inside = false;
    format.iter().filter_map(move |&letter| {
        let ends = inside && b"diouxXfFeEgGaAcsp".contains(&letter);
        inside = !ends && inside != (letter == b'%');
        (ends || inside && letter == b'*').then_some(letter)
    })
}

/// The literals that `pointer` may point to, and the index of the one that it does.
fn choose_literal(builder: &Builder, pointer: Value) -> Option<(Value, Vec<Vec<u8>>)> {
    let context = builder.context();
    let mut candidates = Vec::new();
    if trace(pointer, &mut HashSet::new(), &mut candidates).is_none() {
        let all = builder.module().variables().filter(|variable| variable.is_read_only());
        candidates = all.filter_map(|it| Some((it, literal(it)?))).collect();
    }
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

/// The text at a constant address.
fn literal(mut pointer: Value) -> Option<Vec<u8>> {
    let mut offset = 0;
    while let Some(opcode) = pointer.opcode() {
        if opcode == Opcode::LLVMGetElementPtr {
            offset += pointer.operand(pointer.operand_count() - 1).as_u64()? as usize;
        }
        pointer = pointer.operand(0);
    }
    let bytes = pointer.is_variable().then(|| pointer.initializer())??.as_bytes()?;
    bytes.get(offset..)?.split(|&byte| byte == 0).next().map(Vec::from)
}

fn append_record(call: Value, fields: &[Value]) {
    let (context, function) = (call.context(), call.function());
    let (layout, word) = (function.module().layout(), context.int(64));
    let padded = |field: &Value| layout.store_size(field.ty()).next_multiple_of(WORD);
    let bytes = context.i64(fields.iter().map(padded).sum());

    let (head, tail) = (call.block(), call.split_block());
    let [write, full, close] = [(); 3].map(|()| function.append_block());
    let builder = Builder::before(call);
    head.terminator().erase();
    builder.move_to_end(head);
    let header =
        builder.call_named(Primitive::PrintfBuffer.symbol(), context.pointer(space::GLOBAL), &[]);
    header.add_attribute_value(Place::Function, "memory", 0);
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
    for field in fields {
        builder.store(*field, cursor, 8);
        cursor = builder.offset(cursor, context.i64(padded(field)));
    }
    builder.jump(tail);

    builder.move_to_end(full);
    builder.branch(has_room(context.i64(WORD)), close, tail);
    builder.move_to_end(close);
    builder.store(word.all_ones(), record, 8);
    builder.jump(tail);

    let builder = Builder::before(call);
    call.replace(builder.select(fits, call.ty().zero(), call.ty().all_ones()));
}
