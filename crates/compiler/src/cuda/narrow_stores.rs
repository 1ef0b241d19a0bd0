//! Keeps NVIDIA's PTX compiler from converting a number of which only some bits are stored.
//!
//! LLVM writes `*p = (uint)as_ulong(x * y)` as a `st.b32` of the 64-bit register that `mul.f64` set,
//! which PTX defines as keeping the low bits. The compiler of CUDA 13.0 takes such a register
//! for a float, and stores its value as an integer. It keeps the bits of an integer instruction's
//! result, so each narrow store gets one.

use super::inline_ptx;

pub fn keep_bits(ptx: &str) -> String {
    inline_ptx::edit_lines(inline_ptx::lines(ptx), |line| Some(with_masks(line.trim_end())? + "\n"))
}

/// For a line such as `st.global.v2.b8 [%rd1+4], {%rs1, %rs2};`, if it stores part of a register.
fn with_masks(line: &str) -> Option<String> {
    let (target, sources) = line.split_once("], ")?;
    let instruction = target.split_whitespace().find(|word| word.starts_with("st."))?;
    let stored: u32 = instruction.rsplit('.').next()?.get(1..)?.parse().ok()?;
    let (mut masking, mut operands) = (String::new(), String::new());
    for (index, piece) in sources.split_inclusive([' ', ',', '{', '}', ';']).enumerate() {
        let register = piece.trim_end_matches([' ', ',', '{', '}', ';']);
        let bits = match register.trim_end_matches(|digit: char| digit.is_ascii_digit()) {
            "%rs" => 16,
            "%r" => 32,
            "%rd" => 64,
            _ => 0,
        };
        if bits > stored {
            let (low, mask) = (format!("%low{index}"), (1u64 << stored) - 1);
            masking += &format!(".reg .b{bits} {low}; and.b{bits} {low}, {register}, {mask}; ");
            operands += &piece.replace(register, &low);
        } else {
            operands += piece;
        }
    }
    (!masking.is_empty()).then(|| format!("\t{{ {masking}{}], {operands} }}", target.trim_start()))
}

#[cfg(test)]
mod tests {
    use super::keep_bits;

    #[test]
    fn only_stores_of_part_of_a_register_change() {
        let whole =
            "\tst.global.b32 \t[%rd1], %r2;\n\tld.global.b8 \t%r1, [%rd1];\n\tst.b8 [%rd1], 7;\n";
        assert_eq!(keep_bits(whole), whole);
        let inline = "\t// begin inline asm\n\t{ st.b8 [%rd1], %r1;\n}\n\t// end inline asm\n";
        assert_eq!(keep_bits(inline), inline);
        assert_eq!(
            keep_bits("\tst.shared.v2.b8 [%rd1+4], {%rs1, 0};"),
            "\t{ .reg .b16 %low1; and.b16 %low1, %rs1, 255; st.shared.v2.b8 [%rd1+4], {%low1, 0}; }\n"
        );
    }
}
