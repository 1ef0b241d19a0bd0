//! Each of this target's passes alone, on its file in `tests/passes/cuda`.

use super::{
    approximate, backoff, carries, copies, elements, fences, folding, indices, inline_ptx, lanes,
    memory, narrow_atomics, packed, sharing, sub_group_size, sweeps, symbols, tables, tiny_sums,
    unlocking, variables, wrapping,
};
use crate::middle::tests::kernels;
use crate::middle::{self, access};
use crate::pass_tests::{call_graph, check, check_each, with_module};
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
fn an_operand_that_could_be_folded_is_hidden() {
    check_each("cuda/folding", folding::hide_operands);
}

#[test]
fn a_fence_reaches_no_further_than_it_must() {
    check("cuda/fences", |module| {
        fences::narrow(module);
        fences::settle_scopes(&call_graph(module).roots).unwrap();
        module.definitions().for_each(fences::lower_local);
    });
}

#[test]
fn an_index_into_a_small_buffer_gives_up_its_constant() {
    check_each("cuda/indices", |it| _ = indices::split_constants(it, |it| it.name() == "buffer"));
}

#[test]
fn halves_are_fused_where_the_source_allows_and_bytes_are_multiplied_in_fours() {
    check("cuda/packed", |module| {
        packed::fuse_halves(module);
        packed::use_dot_products(module);
    });
}

#[test]
fn a_large_copy_moves_whole_words() {
    check_each("cuda/copies", copies::expand);
}

#[test]
fn an_element_with_a_variable_index_is_picked_by_selects() {
    check_each("cuda/elements", |it| _ = elements::select(it));
}

#[test]
fn a_loop_that_only_reads_is_marked_for_unrolling() {
    check_each("cuda/sweeps", sweeps::mark);
}

#[test]
fn an_exchange_that_a_loop_retries_is_repeated_after_a_sleep() {
    check_each("cuda/backoff", backoff::sleep_when_crowded);
}

#[test]
fn the_address_of_a_narrow_atomic_operation_is_hidden() {
    check_each("cuda/narrow_atomics", narrow_atomics::hide_addresses);
}

#[test]
fn a_signed_index_that_may_wrap_is_frozen() {
    check_each("cuda/wrapping", wrapping::hide);
}

#[test]
fn a_warp_meets_just_before_a_barrier_if_its_lanes_may_wait() {
    check("cuda/unlocking", unlocking::meet_before_barriers);
}

#[test]
fn a_warp_reads_one_entry_of_a_table_from_the_constant_bank() {
    check("cuda/tables", tables::use_constant_bank);
}

#[test]
fn a_variant_loads_the_addresses_that_the_general_code_lists() {
    with_module("cuda/sharing", |module| {
        middle::variables::export(module, false);
        sharing::list_addresses(module);
        let list = "{ ptr addrspace(1) @counter.0, i64 0, ptr addrspace(2) @kept.2 }";
        assert!(module.to_string().contains(list), "{module}");
    });
    check("cuda/sharing", |module| {
        let table = module.variables().find(|it| it.name() == "table").unwrap();
        middle::variables::export(module, true);
        sharing::load_addresses(module);
        table.set_name("table");
    });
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
    check("cuda/atomics", |module| memory::scope_atomics(module, 90));
}

#[test]
fn inline_ptx_is_as_free_to_move_as_its_text_allows() {
    check("cuda/inline_ptx", inline_ptx::describe);
}

#[test]
fn loads_of_what_nobody_writes_use_the_read_only_cache() {
    check("cuda/read_only", |module| {
        let mut kernels = kernels(module);
        kernels.iter_mut().for_each(|kernel| access::summarise(kernel, &call_graph(module)));
        memory::mark_read_only_loads(module, &kernels, true).unwrap();
    });
}

#[test]
fn kernels_with_different_sub_group_sizes_get_their_own_helpers() {
    check("cuda/sub_group_size", |module| {
        sub_group_size::answer_queries(&kernels(module)).unwrap()
    });
}

#[test]
fn a_variable_that_holds_its_own_address_gets_a_forward_declaration() {
    check("cuda/cycles", symbols::break_cycles);
}

#[test]
fn a_variable_whose_address_shows_gets_an_aligned_copy() {
    check("cuda/variables", |module| {
        variables::align(module).unwrap();
        assert!(module.variables().all(|it| it.alignment() <= 256));
        let rows = module.variables().filter(|it| it.name().starts_with("copies"));
        let sizes: Vec<_> = rows.map(|it| module.layout().size(it.value_type())).collect();
        assert_eq!(sizes, [2 * 256, 4 * 1280, 1200 + 4096 - 256]);
    });
}

#[test]
fn an_alignment_that_shows_through_an_initialiser_is_refused() {
    let error = with_module("cuda/held_variable", variables::align).unwrap_err();
    assert!(error.to_string().contains("an alignment of 512 bytes"), "{error}");
}

#[test]
fn lanes_vote_only_where_they_may_diverge_before_an_operation() {
    with_module("cuda/lanes", |module| {
        sub_group_size::answer_queries(&kernels(module)).unwrap();
        let names =
            ["by_id", "by_argument", "after_the_join", "by_lane", "by_sub_group", "by_clock"];
        let roots = names.map(|it| module.function(it).unwrap());
        let functions = lanes::pass_masks(&roots).unwrap();
        let votes = functions.iter().map(|it| format!("{it:?}").matches("vote.ballot").count());
        assert_eq!(votes.collect::<Vec<_>>(), [1, 0, 0, 1, 0, 1]);
        module.run_passes("globaldce", None);
    });
}
