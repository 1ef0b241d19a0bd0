//! Changes a float's sign by a bitwise instruction wherever its other bits may show.
//!
//! LLVM writes `as_uint(x) ^ 0x80000000` as `neg.f32`, which gives any NaN for a NaN and may flush a
//! denormal. That instruction stays where only arithmetic reads its result, and costs nothing there.

use super::inline_ptx;
use std::collections::HashSet;

const ARITHMETIC: [&str; 15] = [
    "add", "sub", "mul", "fma", "div", "rcp", "sqrt", "rsqrt", "ex2", "lg2", "sin", "cos", "min",
    "max", "setp",
];
const SIGNS: [(&str, u32, u64); 4] =
    [("f16", 16, 1 << 15), ("f16x2", 32, 0x8000_8000), ("f32", 32, 1 << 31), ("f64", 64, 1 << 63)];

pub fn keep_other_bits(ptx: &str) -> String {
    inline_ptx::edit_functions(ptx, in_function)
}

/// A line's operation, the last of its suffixes, and its operands.
fn parts(line: &str) -> Option<(&str, &str, &str)> {
    let (name, operands) = line.trim().split_once(char::is_whitespace)?;
    Some((name.split_once('.')?.0, name.rsplit_once('.')?.1, operands.trim_start()))
}

fn in_function(lines: &[(&str, bool)]) -> String {
    let mut shown = HashSet::new();
    for &(line, is_inline) in lines {
        let read = match parts(line).filter(|it| !is_inline && it.1.starts_with('f')) {
            Some((operation, ..)) if ARITHMETIC.contains(&operation) => "",
            Some(("neg" | "abs", _, operands)) => operands.split_once(',').map_or("", |it| it.1),
            _ => line,
        };
        shown.extend(inline_ptx::words(read));
    }
    let bitwise = |line: &str| {
        let (operation, ty, operands) = parts(line)?;
        let &(_, bits, sign) = SIGNS.iter().find(|it| it.0 == ty)?;
        let (name, mask) = match operation {
            "neg" => ("xor", sign),
            "abs" => ("and", (u64::MAX >> (64 - bits)) ^ sign),
            _ => return None,
        };
        let (result, source) = operands.strip_suffix(';')?.split_once(", ")?;
        shown.contains(result).then(|| format!("\t{name}.b{bits} {result}, {source}, {mask:#x};\n"))
    };
    inline_ptx::edit_lines(lines.iter().copied(), bitwise)
}

#[cfg(test)]
mod tests {
    use super::keep_other_bits;

    #[test]
    fn a_sign_is_bitwise_only_where_the_result_is_more_than_a_number() {
        let store = "\tst.global.b32 \t[%rd1], %r3;\n";
        assert_eq!(
            keep_other_bits(&format!("\tabs.ftz.f32 \t%r2, %r1;\n\tneg.f32 \t%r3, %r2;\n{store}")),
            format!("\tand.b32 %r2, %r1, 0x7fffffff;\n\txor.b32 %r3, %r2, 0x80000000;\n{store}")
        );
        for kept in [
            format!("\tneg.f32 \t%r2, %r1;\n\tfma.rn.f32 \t%r3, %r2, %r1, %r1;\n{store}"),
            format!("\tneg.s32 \t%r3, %r1;\n{store}"),
            format!("\t// begin inline asm\n\tneg.f32 %r3, %r1;\n\t// end inline asm\n{store}"),
        ] {
            assert_eq!(keep_other_bits(&kept), kept);
        }
    }
}
