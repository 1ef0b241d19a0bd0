//! Runs the pass that each file in `passes/` names on its first line, and compares the result with
//! the `.expected` file beside it. `UPDATE_EXPECT=1` writes those anew.

use expect_test::expect_file;
use sorrel_ir::analysis::{Divergence, Extent, Seeds, Tile};
use sorrel_ir::{
    Effort, Facts, Function, Functions, LaunchLayout, Lowered, Op, Target, Type, lower_kernel,
    passes, verify,
};
use std::fmt::Write;
use std::fs;

const TILE: Tile = Tile { lanes: 8, columns: 1, rows: 1, across: 0, down: 1 };
const SEEDS: Seeds =
    Seeds { extent: Extent::Tile(TILE), small: true, params: &[], origin_zeros: [0; 2] };

fn checked(function: &Function) -> String {
    verify(function).unwrap();
    function.to_string()
}

fn analysed(function: &mut Function) -> Divergence {
    passes::normalise(function);
    Divergence::new(function, &SEEDS)
}

/// The function's text, with each value's shape beside it.
fn shapes(mut function: Function) -> String {
    let divergence = analysed(&mut function);
    let text = checked(&function);
    let mut values = function.insts().filter(|&value| function[value].ty != Type::VOID);
    text.lines().fold(String::new(), |mut out, line| {
        match line.contains(" = ").then(|| values.next()).flatten() {
            Some(value) => writeln!(out, "{line:44} ; {:?}", divergence.lanes(value)).unwrap(),
            None => writeln!(out, "{line}").unwrap(),
        }
        out
    })
}

/// What the whole pipeline decides for a kernel on AVX-512.
fn decisions(function: Function) -> String {
    let mut functions = Functions::new();
    let kernel = functions.push(function);
    let facts = Facts { small: true, disjoint: true, effort: Effort::Thorough, ..Facts::default() };
    match lower_kernel(functions, kernel, Target::AVX512, facts, &LaunchLayout::default()) {
        Ok(lowered) => {
            checked(&lowered.entry);
            let Lowered { step, free_tiling, assumes_small, .. } = lowered;
            let head = format!("step {step:?}, free tiling {free_tiling}, small {assumes_small}\n");
            lowered.remarks.iter().fold(head, |out, remark| out + &remark.text + "\n")
        }
        Err(refusal) => format!("refused: {}\n", refusal.text),
    }
}

fn run(pass: &str, mut function: Function) -> String {
    match pass {
        "shapes" => return shapes(function),
        "decisions" => return decisions(function),
        "regions" => {
            return passes::cut_into_regions(function, 0, false)
                .regions
                .iter()
                .map(checked)
                .collect();
        }
        "simplify" => passes::simplify(&mut function),
        "normalise" => passes::normalise(&mut function),
        "require" => {
            let divergence = analysed(&mut function);
            assert!(passes::require_guards(&mut function, &divergence));
            passes::simplify(&mut function);
        }
        "stop" => {
            let divergence = analysed(&mut function);
            passes::stop_at_guard(&mut function, &divergence, 0, true);
        }
        "private" => {
            let mut functions = Functions::new();
            let kernel = functions.push(function);
            passes::lay_out_private(&mut functions, kernel, 8, false);
            return checked(&functions[kernel]);
        }
        _ => panic!("there is no pass `{pass}`"),
    }
    checked(&function)
}

#[test]
fn passes_give_their_expected_output() {
    let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/passes");
    let paths = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let inputs: Vec<_> =
        paths.filter(|path| path.extension().is_some_and(|it| it == "ir")).collect();
    assert!(!inputs.is_empty());
    for path in inputs {
        let text = fs::read_to_string(&path).unwrap();
        let pass = text.strip_prefix("; ").and_then(|rest| rest.split(':').next()).unwrap();
        let function = text.parse().unwrap_or_else(|fault| panic!("{}: {fault}", path.display()));
        expect_file![path.with_extension("expected")].assert_eq(&run(pass, function));
    }
}

#[test]
fn a_use_that_its_value_does_not_dominate_is_refused() {
    let text = "function f {\nb0(v0: i1):\nbranch v0, b1, b2\nb1:\nv1: i64 = query.local_id.0\njump b2\n\
                b2:\nv2: i64 = add v1, v1\nreturn\n}";
    assert!(text.parse::<Function>().unwrap_err().contains("does not dominate"));
}

#[test]
fn id_that_only_goes_to_a_helper_which_ignores_it_leaves_tiling_free() {
    let is_tiled_freely = |stored: &str| {
        let helper = format!(
            "function helper {{\nb0(v0: ptr, v1: i64):\nstore.global.8 v0, {stored}\nreturn\n}}"
        );
        let kernel =
            "function kernel {\nb0:\nv0: ptr = argument.0\nv1: i64 = query.local_id.0\nreturn\n}";
        let mut functions = Functions::new();
        let helper = functions.push(helper.parse().unwrap());
        let mut kernel: Function = kernel.parse().unwrap();
        let arguments: Vec<_> = kernel.insts().collect();
        kernel.append(kernel.entry, Op::Call(helper), Type::VOID, &arguments);
        let (kernel, launch) = (functions.push(kernel), LaunchLayout::default());
        lower_kernel(functions, kernel, Target::AVX2, Facts::default(), &launch)
            .unwrap()
            .free_tiling
    };
    assert!(is_tiled_freely("7:i64"));
    assert!(!is_tiled_freely("v1"));
}
