//! Keeps LLVM 22's AVX-512 code generator from dropping the mask of a load.
//!
//! It folds a masked load into its one user, if that has the same mask. A later pass may take the two
//! apart again, and then loads every lane, even from a page that is not mapped. A load with a second
//! use is never folded, and `llvm.fake.use` is one that makes no code.

use crate::llvm::{Builder, Value};

pub fn keep_apart(function: Value) {
    let is_masked =
        |it: &Value| it.callee().is_some_and(|it| it.name().starts_with("llvm.masked.load."));
    for load in function.instructions().filter(is_masked).collect::<Vec<_>>() {
        let builder = Builder::before(load.next().expect("a block ends in a terminator"));
        builder.intrinsic("llvm.fake.use", &[], &[load]);
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_masked_load_gets_a_second_use() {
        crate::pass_tests::check_each("cpu/masked_loads", super::keep_apart);
    }
}
