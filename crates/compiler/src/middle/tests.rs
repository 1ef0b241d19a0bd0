//! Each common pass alone, on its file in `tests/passes/middle`.

use super::{
    Kernel, access, alignment, assembly, attributes, bound, c_library, choices, components, facts,
    inline, locals, lock_step, normalise, ordering, primitives, printf, recursion, rounding,
    signature, undefined, unroll, variables, walks,
};
use crate::llvm::Module;
use crate::pass_tests::{call_graph, check, check_each, with_module};
use sorrel_protocol::job::{Effort, Specialisation};
use sorrel_protocol::metadata::PrintfArgument;
use sorrel_protocol::target::{Arithmetic, Floats, SubGroups, Target};

/// The module's kernels, with sub-groups of 16 unless they require 32.
pub fn kernels(module: Module) -> Vec<Kernel> {
    let described = signature::describe_kernels(
        module,
        None,
        &SubGroups { sizes: vec![16, 32], ..SubGroups::only(16) },
        true,
    )
    .unwrap();
    let kernel = |metadata: sorrel_protocol::metadata::Kernel| Kernel {
        function: module.function(&metadata.name).unwrap(),
        metadata,
        locals: Vec::new(),
    };
    described.into_iter().map(kernel).collect()
}

#[test]
fn a_choice_of_fixed_places_becomes_selects() {
    check_each("middle/choices", choices::fix_addresses);
}

#[test]
fn only_a_short_run_of_comparisons_is_threaded() {
    check_each("middle/comparisons", |function| function.run_passes("simplifycfg", None));
}

#[test]
fn a_stepping_pointer_becomes_a_count() {
    check_each("middle/walks", walks::count_steps);
}

#[test]
fn a_loop_is_unrolled_within_its_allowance() {
    check_each("middle/unroll", |function| {
        if unroll::mark(function, &mut 1000) {
            // What the loop has become is too long to read, so only its effect is kept.
            function.run_passes(
                "loop(unroll-marked),simplifycfg,sroa,instcombine<no-verify-fixpoint>",
                None,
            );
        }
    });
}

#[test]
fn a_pragmas_factor_comes_back_for_an_innermost_loop() {
    check_each("middle/unroll_factors", |function| {
        unroll::hide_pragmas(function);
        unroll::restore_factors(function);
        function.run_passes("loop-unroll<O0;no-partial;no-runtime;no-peeling;no-upperbound>", None);
    });
}

#[test]
fn calls_are_inlined_within_the_budget() {
    check("middle/inline", |module| inline::inline_calls(&call_graph(module), Effort::Low, false));
}

#[test]
fn products_are_fused_only_by_permission() {
    let floats = Floats {
        double: Arithmetic { fused_fma: false, ..Arithmetic::IEEE_754 },
        ..Floats::all(Arithmetic::IEEE_754)
    };
    check("middle/rounding", |module| rounding::decide(module, &floats));
}

#[test]
fn a_division_that_may_trap_gets_a_guard() {
    check("middle/divisions", normalise::guard_divisions);
}

#[test]
fn a_store_of_some_components_leaves_the_others_alone() {
    check("middle/components", components::narrow_stores);
}

#[test]
fn a_component_that_is_undefined_spoils_no_other() {
    check("middle/undefined", |module| {
        undefined::fill_components(module);
        undefined::freeze_arguments(&call_graph(module));
    });
}

#[test]
fn a_private_variable_that_is_set_once_is_not_volatile() {
    check("middle/volatile", normalise::drop_idle_volatile);
}

#[test]
fn only_what_may_wait_is_convergent() {
    check("middle/convergence", |module| normalise::mark_convergence(&call_graph(module)));
}

#[test]
fn a_function_that_synchronises_loses_restrict() {
    check("middle/ordering", |module| ordering::withdraw_promises(&call_graph(module), |_| true));
}

#[test]
fn a_call_is_made_to_match_its_callee() {
    check("middle/calls", |module| normalise::simplify_calls(module).unwrap());
}

#[test]
fn recursion_at_a_functions_end_becomes_a_loop() {
    check("middle/recursion", |module| {
        recursion::remove(&module.definitions().collect::<Vec<_>>()).unwrap();
    });
}

#[test]
fn an_intrinsic_that_would_call_the_c_library_calls_a_built_in() {
    check("middle/c_library", c_library::replace_intrinsics);
}

#[test]
fn a_large_alignment_is_made_by_rounding_up() {
    check("middle/alignment", |module| {
        alignment::align_local_variables(module);
        module.definitions().for_each(alignment::align_private_variables);
    });
}

#[test]
fn a_pointer_test_is_answered_where_the_origin_is_plain() {
    check_each("middle/pointer_tests", facts::fold_pointer_tests);
}

#[test]
fn what_is_known_of_a_launch_becomes_constants() {
    check("middle/launch_facts", |module| {
        let launch = Specialisation { local_size: Some([8, 1, 1]), ..Specialisation::default() };
        facts::fold_launch_facts(&call_graph(module), &kernels(module), &launch);
    });
}

#[test]
fn a_known_integer_argument_becomes_a_constant() {
    check("middle/arguments", |module| {
        let launch = Specialisation { scalars: vec![(1, 7)], ..Specialisation::default() };
        kernels(module).chunks(1).for_each(|one| facts::specialise_arguments(one, &launch));
    });
}

#[test]
fn a_field_of_an_image_becomes_a_load() {
    check("middle/image_fields", primitives::load_image_fields);
}

#[test]
fn a_load_of_what_a_neighbour_may_have_stored_gets_a_marker() {
    check("middle/lock_step", |module| lock_step::keep_order(&call_graph(module).bottom_up));
}

#[test]
fn printf_appends_a_record() {
    check("middle/printf", |module| {
        let [site] = &printf::lower(module).unwrap()[..] else { panic!("there is one call") };
        assert_eq!(site.format.as_deref(), Some(&b"%d"[..]));
        assert!(matches!(site.arguments[..], [PrintfArgument::Integer { bytes: 4, count: 1 }]));
    });
}

#[test]
fn only_another_devices_assembly_is_refused() {
    use sorrel_protocol::target::Assembly;
    with_module("middle/assembly", |module| {
        let refusals = |name| {
            let graph = super::CallGraph::new(&[module.function(name).unwrap()]).unwrap();
            [None, Some(Assembly::X86), Some(Assembly::Ptx)]
                .map(|own| assembly::refuse_foreign(&graph, own).is_err())
        };
        assert_eq!(refusals("in_helper"), [true, true, false]);
        assert_eq!(refusals("empty"), [false; 3]);
        assert_eq!(refusals("empty_with_float_register"), [true, true, false]);
        assert_eq!(refusals("x86"), [true, false, false]);
        assert_eq!(refusals("result_in_edx"), [true, true, false]);
    });
}

#[test]
fn ptx_is_told_from_x86_by_its_dots() {
    for text in ["bar.sync 0;", "$( .reg .pred p;\n@p add.u32 $0, $0, 1; $)", "$(add.cc.u32 $0;$)"]
    {
        assert!(assembly::looks_like_ptx(text), "{text}");
    }
    for text in
        ["pause # no; a.b", ".byte 0x90", "a.1: dec $0; jnz a.1", "lock; incl $0", "b.ne 1b"]
    {
        assert!(!assembly::looks_like_ptx(text), "{text}");
    }
}

#[test]
fn each_arguments_reads_and_writes_are_found() {
    with_module("middle/access", |module| {
        let uses = |mut kernel: Kernel| {
            access::summarise(&mut kernel, &call_graph(module));
            kernel.metadata.arguments.iter().map(|it| (it.reads, it.writes)).collect::<Vec<_>>()
        };
        let [plain, escaping, shuffled, in_assembly] =
            <[_; 4]>::try_from(kernels(module)).ok().unwrap().map(uses);
        assert_eq!(plain, [(true, false), (false, true), (false, false)]);
        assert_eq!(escaping, [(true, true), (false, true)]);
        assert_eq!(shuffled, [(true, true)]);
        assert_eq!(in_assembly, [(true, true)]);
    });
}

#[test]
fn local_variables_overlap_only_if_no_kernel_has_both() {
    with_module("middle/locals", |module| {
        let mut kernels = kernels(module);
        let offsets = locals::lay_out(module, &call_graph(module), &mut kernels);
        assert_eq!(["wide", "narrow", "apart"].map(|name| offsets[name]), [0, 64, 0]);
        assert_eq!(kernels.iter().map(|it| it.metadata.local_bytes).collect::<Vec<_>>(), [84, 16]);
        let alignments = || module.variables().map(|it| it.alignment()).collect::<Vec<_>>();
        let placed = alignments();
        module.run_passes("function(infer-alignment)", None);
        assert_eq!(alignments(), placed);
    });
}

#[test]
fn only_the_attributes_that_sorrel_honours_stay() {
    check("middle/attributes", attributes::forget);
}

#[test]
fn a_value_may_be_unset_and_an_unsigned_offset_negative() {
    check("middle/idioms", attributes::tolerate_idioms);
}

#[test]
fn what_the_target_says_of_itself_becomes_constants() {
    check("middle/target_facts", |module| {
        let mut target = Target::cuda(90, String::new());
        target.floats.double.fused_fma = false;
        facts::fold_target_facts(module, &kernels(module), &target, false, false, false);
    });
}

#[test]
fn a_local_variable_that_starts_as_zero_is_cleared() {
    check("middle/cleared_locals", |module| locals::clear_initialised(module, &call_graph(module)));
}

#[test]
fn specialised_code_shares_the_variables_that_can_change() {
    for specialised in [false, true] {
        with_module("middle/variables", |module| {
            assert_eq!(variables::export(module, specialised), 4 + 8);
            let has_value: Vec<_> =
                module.variables().map(|it| it.initializer().is_some()).collect();
            assert_eq!(has_value, [!specialised, true, true]);
        });
    }
}

#[test]
fn only_code_without_a_loop_has_a_bound() {
    with_module("middle/bound", |module| {
        let graph = call_graph(module);
        let bound = |name| bound::instructions(module.function(name).unwrap(), &graph);
        assert_eq!(["calls_twice", "loops", "fills"].map(bound), [Some(2 * 2 + 1), None, None]);
    });
}
