//! Each of this target's passes alone, on its file in `tests/passes/cuda`.

use super::{approximate, carries, inline_ptx, memory, tiny_sums};
use crate::pass_tests::{check, check_each};
use sorrel_protocol::options::Options;

#[test]
fn single_precision_is_approximate_where_opencl_allows_it() {
    check("cuda/approximate", |module| approximate::use_instructions(module, &Options::default()));
}

#[test]
fn correct_rounding_leaves_only_the_native_functions_approximate() {
    let options = Options { correctly_rounded_divide_sqrt: true, ..Options::default() };
    check("cuda/correctly_rounded", |module| approximate::use_instructions(module, &options));
}

#[test]
fn a_comparison_that_is_a_carry_becomes_a_wider_sum() {
    check_each("cuda/carries", carries::chain);
}

#[test]
fn an_atomic_sum_that_may_flush_a_denormal_gets_a_loop() {
    check_each("cuda/tiny_sums", tiny_sums::keep_denormals);
}

#[test]
fn null_stays_null_between_local_and_generic_pointers() {
    check("cuda/null_pointers", memory::keep_null_pointers);
}

#[test]
fn atomics_get_their_scope_and_their_fences() {
    check("cuda/atomics", memory::scope_atomics);
}

#[test]
fn inline_ptx_is_as_free_to_move_as_its_text_allows() {
    check("cuda/inline_ptx", inline_ptx::describe);
}
