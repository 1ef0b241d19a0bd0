//! A program's inline PTX, which passes through LLVM as text.

use super::error::CudaError;
use crate::llvm::{Assembly, AttributeOwner, Builder, Module, Type, Value};
use crate::middle::calls::source_line;
use crate::middle::{lock_step, primitives};

/// LLVM writes these lines around each statement.
const BEGIN: &str = "// begin inline asm";
const END: &str = "// end inline asm";

/// Parts of the names of the instructions that involve other threads.
const COLLECTIVE: [&str; 5] = ["bar", "sync", "vote", "shfl", "activemask"];
/// Of those that set or read the carry flag.
const CARRYING: [&str; 4] = [".cc", "addc", "subc", "madc"];
/// Of those that NVIDIA's compiler folds to other values than the hardware gives.
const APPROXIMATE: [&str; 2] = [".approx", "div.full"];

fn mentions(instruction: Value, words: &[&str]) -> bool {
    instruction.assembly().is_some_and(|code| words.iter().any(|word| code.text.contains(word)))
}

pub fn uses_carry_flag(instruction: Value) -> bool {
    mentions(instruction, &CARRYING)
}

pub fn is_approximate(instruction: Value) -> bool {
    mentions(instruction, &APPROXIMATE)
}

/// Tells LLVM what the text says. A statement that works on its own thread's values may be moved and
/// copied like any arithmetic, and those that share the carry flag keep their order.
pub fn describe(module: Module) {
    for mut call in module.definitions().flat_map(Value::instructions) {
        let Some(code) = call.assembly() else { continue };
        if uses_carry_flag(call) && !code.is_volatile && !code.constraints.contains('*') {
            let code = Assembly { is_volatile: true, ..code };
            let ordered = Builder::before(call).call_assembly(&code, call.ty(), &call.arguments());
            ordered.add_attribute(AttributeOwner::Function, "convergent");
            call.replace(ordered);
            call = ordered;
        }
        if !mentions(call, &COLLECTIVE) {
            call.remove_attribute(AttributeOwner::Function, "convergent");
        }
    }
}

/// LLVM gives a value several registers if one does not hold it, and the text names only the first.
/// An integer input is merely cut short, as by a cast. This comes after the clean-up, so dead code may
/// have any operands.
pub fn check_operands(module: Module) -> Result<(), CudaError> {
    let layout = module.layout();
    // PTX's only vectors in one register are those of 32 bits.
    let is_split = |ty: Type| ty.is_vector() && layout.size(ty) != 4;
    for call in module.definitions().flat_map(Value::instructions) {
        let Some(code) = call.assembly().filter(|it| !it.text.trim().is_empty()) else { continue };
        let results = if call.ty().is_struct() { call.ty().fields() } else { vec![call.ty()] };
        let outputs = code.constraints.split(',').filter(|it| !it.contains('*'));
        let mut outputs = outputs.filter_map(|it| it.strip_prefix('=')).zip(results);
        if outputs.any(|(class, ty)| is_split(ty) || layout.size(ty) > register_bytes(class))
            || call.arguments().iter().any(|it| is_split(it.ty()))
        {
            return Err(CudaError::WideOperand(source_line(call)));
        }
    }
    Ok(())
}

fn register_bytes(constraint: &str) -> u64 {
    match constraint.chars().find(char::is_ascii_alphabetic) {
        Some('h') => 2,
        Some('r' | 'f') => 4,
        Some('l' | 'd') => 8,
        _ => u64::MAX,
    }
}

/// Turns each marker of [`lock_step`] into a statement with no text, which the passes of LLVM's code
/// generator move no access across. NVIDIA's compiler then sees the accesses in the source's order.
pub fn replace_markers(module: Module) {
    let code =
        Assembly { constraints: "~{memory}".into(), is_volatile: true, ..Assembly::default() };
    for marker in primitives::calls(module, lock_step::MARKER) {
        let statement = Builder::before(marker).call_assembly(&code, marker.ty(), &[]);
        statement.add_attribute(AttributeOwner::Function, "nounwind");
        statement.add_attribute(AttributeOwner::Function, "willreturn");
        marker.erase();
    }
}

/// The lines of finished PTX with their ends, and whether each belongs to a statement. Those must stay
/// as they were written, and may hold any text.
pub fn lines(ptx: &str) -> impl Iterator<Item = (&str, bool)> {
    ptx.split_inclusive('\n').scan(false, |is_inline, line| {
        *is_inline = line.trim() == BEGIN || *is_inline && line.trim() != END;
        Some((line, *is_inline))
    })
}

/// Joins [`lines`], with those of the compiler's own replaced for which `edit` has another.
pub fn edit_lines<'a>(
    lines: impl IntoIterator<Item = (&'a str, bool)>,
    edit: impl Fn(&str) -> Option<String>,
) -> String {
    let edited = |(line, is_inline): (&str, bool)| {
        if is_inline { None } else { edit(line) }.unwrap_or_else(|| line.to_owned())
    };
    lines.into_iter().map(edited).collect()
}

/// Hands `edit` the [`lines`] of one function at a time.
pub fn edit_functions(ptx: &str, edit: impl Fn(&[(&str, bool)]) -> String) -> String {
    let lines: Vec<_> = lines(ptx).collect();
    lines.split_inclusive(|&line| line == ("}\n", false)).map(edit).collect()
}

/// The registers that a piece of PTX names, among its other words.
pub fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|letter: char| !letter.is_ascii_alphanumeric() && letter != '%')
}

/// Takes the statements with no text out of finished PTX.
pub fn drop_empty_statements(ptx: &str) -> String {
    ptx.replace(&format!("\t{BEGIN}\n\t{END}\n"), "")
}
