//! Passes small structs in registers to the functions that stay out of line.
//!
//! SPIR passes and returns a struct through a pointer. On a GPU that keeps the caller's variables in
//! its slow private memory, which is where a tower of field arithmetic would spend half of its time.

use crate::llvm::{AttributeOwner, Builder, Module, Opcode, Type, Value};

/// Lists the number and the words of each parameter that stands for a small struct.
const SMALL_STRUCTS: &str = "sorrel.small_structs";
/// Judgement: two operands and a result then take well under half of a thread's 255 registers.
const MAX_BYTES: u64 = 128;
const WORD: u32 = 4;

/// Comes before the common passes, which turn `byval` into a copy.
pub fn note_structs(module: Module) {
    for function in module.definitions() {
        let describe = |index: u32| {
            let ty = function.by_value_type(index).or(function.result_type(index))?;
            let (bytes, alignment) = (module.layout().size(ty), module.layout().alignment(ty));
            let stated = function.attribute_value(AttributeOwner::Parameter(index), "align");
            let is_aligned = stated.unwrap_or(alignment.into()) >= WORD.into();
            (is_aligned && (1..=MAX_BYTES).contains(&bytes) && bytes.is_multiple_of(WORD.into()))
                .then(|| format!("{index}:{} ", bytes / u64::from(WORD)))
        };
        let list: String = (0..function.parameters().len() as u32).filter_map(describe).collect();
        if !list.is_empty() {
            function.set_property(SMALL_STRUCTS, &list);
        }
    }
}

/// A struct, as an array of words.
#[derive(Clone, Copy)]
enum Passing {
    Unchanged,
    In(Type),
    Out(Type),
}

pub fn use_registers(module: Module) {
    for function in module.definitions().collect::<Vec<_>>() {
        let Some(list) = function.property(SMALL_STRUCTS) else { continue };
        let mut passing = vec![Passing::Unchanged; function.parameters().len()];
        for (index, words) in list.split(' ').filter_map(numbers) {
            let array = module.context().int(32).array(words.into());
            let captures = function.attribute_value(AttributeOwner::Parameter(index), "captures");
            let Some(place) = passing.get_mut(index as usize) else { continue };
            if function.result_type(index).is_none() {
                *place = Passing::In(array);
            } else if captures == Some(0) {
                // An object of C++ may keep its own address.
                *place = Passing::Out(array);
            }
        }
        let calls = function.calls();
        if calls.len() == function.users().len() {
            let new = redefine(function, &passing);
            calls.into_iter().for_each(|call| redirect(call, new, &passing));
            function.erase();
        }
    }
}

fn numbers(entry: &str) -> Option<(u32, u32)> {
    let (index, words) = entry.split_once(':')?;
    index.parse().ok().zip(words.parse().ok())
}

fn redefine(old: Value, passing: &[Passing]) -> Value {
    let (mut result, mut types) = (old.value_type().return_type(), Vec::new());
    for (parameter, &passing) in old.parameters().into_iter().zip(passing) {
        match passing {
            Passing::Unchanged => types.push(parameter.ty()),
            Passing::In(array) => types.push(array),
            Passing::Out(array) => result = array,
        }
    }
    let name = old.name();
    old.set_name("");
    let new = old.module().add_function(&name, result.function(&types));
    old.move_body_to(new);
    new.internalise();
    new.copy_attributes(AttributeOwner::Function, old);
    let (builder, mut values) =
        (Builder::before(new.entry().first()), new.parameters().into_iter());
    for ((index, parameter), &passing) in (0..).zip(old.parameters()).zip(passing) {
        let (Passing::In(array) | Passing::Out(array)) = passing else {
            values.next().into_iter().for_each(|value| parameter.replace_uses(value));
            continue;
        };
        let stated = old.attribute_value(AttributeOwner::Parameter(index), "align");
        let slot = builder.alloca(array, stated.map_or(MAX_BYTES as u32, |bytes| bytes as u32));
        parameter.replace_uses(builder.coerce(slot, parameter.ty()));
        if let Passing::In(_) = passing {
            values.next().into_iter().for_each(|value| _ = builder.store(value, slot, WORD));
            continue;
        }
        for exit in new.blocks().map(|it| it.terminator()).filter(|it| it.is(Opcode::LLVMRet)) {
            let builder = Builder::before(exit);
            builder.ret(Some(builder.load(array, slot, WORD)));
            exit.erase();
        }
    }
    new
}

fn redirect(call: Value, callee: Value, passing: &[Passing]) {
    let (builder, mut arguments, mut target) = (Builder::before(call), Vec::new(), None);
    for (argument, &passing) in call.arguments().into_iter().zip(passing) {
        match passing {
            Passing::Unchanged => arguments.push(argument),
            Passing::In(array) => arguments.push(builder.load(array, argument, WORD)),
            Passing::Out(_) => target = Some(argument),
        }
    }
    let result = builder.call(callee, &arguments);
    match target {
        Some(target) => _ = builder.store(result, target, WORD),
        None => call.replace_uses(result),
    }
    call.erase();
}
