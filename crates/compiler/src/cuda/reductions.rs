//! Writes an atomic operation whose result is not used as `red`, which sends no answer back.
//!
//! NVIDIA's compiler does that by itself, except for code that is to be linked, and only its linker
//! gives a cubin to cache.

use super::inline_ptx;
use std::collections::HashMap;

const OPERATIONS: [&str; 6] = ["add", "min", "max", "and", "or", "xor"];

pub fn drop_unused_results(ptx: &str) -> String {
    // A fence can acquire through an `atom`, but not through a `red`. Inline PTX may hold one too.
    let fences = ["fence.", "membar."];
    if fences.iter().any(|fence| ptx.contains(fence)) || !ptx.contains("\tatom.") {
        return ptx.to_owned();
    }
    inline_ptx::edit_functions(ptx, in_function)
}

fn in_function(lines: &[(&str, bool)]) -> String {
    let mut mentions = HashMap::<&str, u32>::new();
    for word in lines.iter().flat_map(|(line, _)| inline_ptx::words(line)) {
        *mentions.entry(word).or_default() += 1;
    }
    let reduced = |line: &str| {
        let (name, operands) = line.strip_prefix("\tatom.")?.split_once(char::is_whitespace)?;
        let (result, rest) = operands.trim_start().split_once(", ")?;
        let has_form = name.split('.').any(|part| OPERATIONS.contains(&part));
        (has_form && mentions.get(result) == Some(&1)).then(|| format!("\tred.{name} {rest}"))
    };
    inline_ptx::edit_lines(lines.iter().copied(), reduced)
}

#[cfg(test)]
mod tests {
    use super::drop_unused_results;

    #[test]
    fn only_an_unread_result_with_no_fence_is_dropped() {
        let add = "\tatom.global.add.u32 \t%r1, [%rd3], %r10;\n";
        let read = format!("{add}\tst.b32 [%rd3], %r1;\n}}\n");
        assert_eq!(
            drop_unused_results(&format!("{read}{add}")),
            format!("{read}\tred.global.add.u32 [%rd3], %r10;\n")
        );
        for kept in [
            add.replace("add.u32", "exch.b32"),
            format!("{add}\tfence.acq_rel.gpu;\n"),
            format!("\t// begin inline asm\n{{ membar.gl; }}\n{add}"),
            format!("\t// begin inline asm\n{add}\t// end inline asm\n"),
            format!(
                "{add}\t// begin inline asm\n{{\n}}\n\t// end inline asm\n\tst.b32 [%rd3], %r1;\n"
            ),
        ] {
            assert_eq!(drop_unused_results(&kept), kept);
        }
    }
}
