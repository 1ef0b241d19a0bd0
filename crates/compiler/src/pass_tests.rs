//! Runs one pass on a file of `tests/passes`, which holds LLVM IR.
//!
//! The pass must change each function whose name starts with `fires`, and none whose name starts with
//! `keeps`. A file needs both kinds. The `.expected` file beside it holds what became of the first
//! kind, and `UPDATE_EXPECT=1` writes it anew.

use crate::llvm::{Context, Module, Value};
use crate::middle::calls::CallGraph;
use std::path::PathBuf;

fn path(name: &str, extension: &str) -> PathBuf {
    format!("{}/tests/passes/{name}.{extension}", env!("CARGO_MANIFEST_DIR")).into()
}

/// Gives `work` the module of a file, which must be valid before and after.
pub fn with_module<T>(name: &str, work: impl FnOnce(Module) -> T) -> T {
    crate::initialise(|log| panic!("{log}"));
    Context::scope(|context| {
        let text = std::fs::read_to_string(path(name, "ll")).unwrap();
        let module = context.parse_text(&text).unwrap_or_else(|error| panic!("{name}: {error}"));
        module.set_target("spir64", sorrel_spirv::DATA_LAYOUT);
        module.verify().unwrap_or_else(|error| panic!("{name}: {error}"));
        let result = work(module);
        module.verify().unwrap_or_else(|error| panic!("{error}\n{module}"));
        result
    })
}

pub fn check(name: &str, pass: impl FnOnce(Module)) {
    with_module(name, |module| {
        let [fires, keeps] = ["fires", "keeps"].map(|start| {
            let named = module.definitions().filter(|it| it.name().starts_with(start));
            named.map(|function| (function.name(), text_of(function))).collect::<Vec<_>>()
        });
        assert!(!fires.is_empty() && !keeps.is_empty(), "{name} needs both kinds of function");
        pass(module);
        let after = |name: &str| text_of(module.function(name).expect("the function stays"));
        for (name, before) in &keeps {
            assert!(after(name) == *before, "the pass has changed {name}:\n{}", after(name));
        }
        for (name, before) in &fires {
            assert!(after(name) != *before, "the pass has left {name} as it was");
        }
        let results: Vec<_> = fires.iter().map(|(name, _)| after(name)).collect();
        expect_test::expect_file![path(name, "expected")].assert_eq(&results.join("\n"));
    });
}

/// For a pass that takes one function at a time.
pub fn check_each(name: &str, pass: impl Fn(Value)) {
    check(name, |module| module.definitions().for_each(pass));
}

/// The functions that nothing calls are its roots.
pub fn call_graph(module: Module) -> CallGraph {
    let roots: Vec<_> = module.definitions().filter(|function| !function.is_used()).collect();
    CallGraph::new(&roots).unwrap()
}

/// Leaves out the numbers of metadata and of attribute groups, which follow from the other functions.
fn text_of(function: Value) -> String {
    let mut in_reference = false;
    let keeps = |letter: &char| {
        let is_number = in_reference && letter.is_ascii_digit();
        in_reference = is_number || matches!(letter, '!' | '#');
        !is_number
    };
    format!("{function:?}\n").chars().filter(keeps).collect()
}
