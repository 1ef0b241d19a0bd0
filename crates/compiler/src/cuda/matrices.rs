//! Multiplies cooperative matrices on the tensor cores.
//!
//! Each product is one `mma` instruction with a result of 16x8, whose layout the SPIR-V reader has
//! followed. Only the order along the inner dimension differs, and it does so alike in both factors.

use crate::llvm::Module;
use crate::middle::matrices;

struct Product {
    name: String,
    /// What follows `mma.sync.aligned`.
    form: String,
    /// The LLVM types of the two factors, and of the sum's elements.
    types: [&'static str; 3],
}

fn products() -> Vec<Product> {
    let floats = [("f16", "half"), ("f32", "float")].map(|(sum, ty)| Product {
        name: sum.into(),
        form: format!("m16n8k16.row.col.{sum}.f16.f16.{sum}"),
        types: ["<8 x half>", "<4 x half>", ty],
    });
    let integers = ["s8.s8", "s8.u8", "u8.s8", "u8.u8"].into_iter().flat_map(|factors| {
        [("", ""), (".saturating", ".satfinite")].map(|(suffix, overflow)| Product {
            name: format!("{factors}{suffix}"),
            form: format!("m16n8k32.row.col{overflow}.s32.{factors}.s32"),
            types: ["<16 x i8>", "<8 x i8>", "i32"],
        })
    });
    floats.into_iter().chain(integers).collect()
}

impl Product {
    fn definition(&self) -> String {
        let Self { name, form, types: [a, b, element] } = self;
        let words = if *element == "half" { 2 } else { 4 };
        let list =
            |item: &dyn Fn(usize) -> String| (0..words).map(item).collect::<Vec<_>>().join(", ");
        let (sum, sum_words) = (format!("<4 x {element}>"), format!("<{words} x i32>"));
        let mut text =
            format!("define spir_func {sum} @sorrel.matrix.{name}({a} %a, {b} %b, {sum} %c) {{\n");
        for (value, ty, count) in [("a", *a, 4), ("b", *b, 2), ("c", &sum, words)] {
            text += &format!("%{value}.words = bitcast {ty} %{value} to <{count} x i32>\n");
            for i in 0..count {
                text += &format!(
                    "%{value}{i} = extractelement <{count} x i32> %{value}.words, i32 {i}\n"
                );
            }
        }
        // The instruction takes the two rows of A in turns.
        let (results, sums) =
            (list(&|i| format!("${i}")), list(&|i| format!("${}", words + 6 + i)));
        let [a0, a1, a2, a3, b0, b1] = std::array::from_fn(|i| words + i);
        let result = format!("{{ {} }}", list(&|_| "i32".into()));
        text += &format!(
            "%d = call {result} asm sideeffect \"mma.sync.aligned.{form} {{{results}}}, \
             {{${a0}, ${a2}, ${a1}, ${a3}}}, {{${b0}, ${b1}}}, {{{sums}}};\", \"{}r{}\"\
             (i32 %a0, i32 %a1, i32 %a2, i32 %a3, i32 %b0, i32 %b1, {}) convergent nounwind\n",
            "=r,".repeat(words),
            ",r".repeat(5 + words),
            list(&|i| format!("i32 %c{i}")),
        );
        let mut all = "poison".to_owned();
        for i in 0..words {
            text += &format!(
                "%d{i} = extractvalue {result} %d, {i}\n\
                 %all{i} = insertelement {sum_words} {all}, i32 %d{i}, i32 {i}\n"
            );
            all = format!("%all{i}");
        }
        text + &format!("%sum = bitcast {sum_words} {all} to {sum}\nret {sum} %sum\n}}\n")
    }
}

const ID: &str = "declare spir_func i32 @_Z22get_sub_group_local_idv()
define spir_func i32 @sorrel.matrix.id() {
  %id = call spir_func i32 @_Z22get_sub_group_local_idv()
  ret i32 %id
}
";

/// Defines the functions that the SPIR-V reader has called.
pub fn define_operations(module: Module) {
    if !module.functions().any(matrices::is_operation) {
        return;
    }
    let text: String = products().iter().map(Product::definition).collect();
    let definitions = module.context().parse_text(&(text + ID)).expect("the text is our own");
    // If this fails, the functions are reported as undefined.
    _ = module.link_needed(definitions);
    module.definitions().filter(|&it| matrices::is_operation(it)).for_each(|it| it.internalise());
}
