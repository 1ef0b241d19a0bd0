//! The lowerings that decide something: where each fires, where it must not, and that results stay.

use super::super::{calls, combine, private};
use super::{on_a_poor_device, run};
use sorrel_interpreter::Launch;
use sorrel_ir::analysis::Cfg;
use sorrel_ir::{Function, FunctionId, Functions, Op, parse_functions};
use sorrel_protocol::target::VulkanTarget;

const LAUNCH: &str = "global 4 local 4 arguments buffer buffer";

fn kernel() -> FunctionId {
    FunctionId::from_u32(0)
}

/// A kernel in which `p` and `q` point to 64 bytes of the work-item's own, in two buffers.
fn with_pointers(body: &str, helpers: &str) -> Functions {
    let text = format!(
        "function test {{
        b0:
          id: i64 = query.global_id.0
          first: ptr = argument.0
          second: ptr = argument.8
          p: ptr = ptradd.64 first, id
          q: ptr = ptradd.64 second, id
          p1: ptr = ptradd.1 p, 1:i64
          p2: ptr = ptradd.1 p, 2:i64
          p4: ptr = ptradd.1 p, 4:i64
          p8: ptr = ptradd.1 p, 8:i64
          {}
          return
        }}
        {helpers}",
        body.replace(';', "\n")
    );
    parse_functions(&text).unwrap()
}

fn assert_same_results(before: &Functions, after: &Function) {
    let launch: Launch = LAUNCH.parse().unwrap();
    assert_eq!(run(before.clone(), &launch), run(on_a_poor_device(after), &launch), "{after}");
}

/// The bytes that each access moves, once they are combined.
fn combined(body: &str) -> Vec<u32> {
    let functions = with_pointers(body, "");
    let after = combine::combine_accesses(&functions[kernel()], &VulkanTarget::FULL);
    assert_same_results(&functions, &after);
    let accesses =
        after.insts().map(|value| &after[value]).filter(|inst| inst.op.access().is_some());
    let types = accesses.map(|inst| inst.args.get(1).map_or(inst.ty, |&stored| after[stored].ty));
    types.map(|ty| ty.bytes() * u32::from(ty.lanes)).collect()
}

#[test]
fn neighbouring_accesses_are_combined() {
    let mixed = "a: i8 = load.global.16 p; b: i8 = load.global.1 p1; c: i16 = load.global.2 p2;
        d: f32 = load.global.4 p4; e: i64 = load.global.8 p8;
        store.global.8 p8, e; store.global.16 p, b; store.global.1 p1, a; store.global.2 p2, c;
        f: f32 = fneg d; store.global.4 p4, f";
    assert_eq!(combined(mixed), [16, 16]);
    let three_of_four =
        "a: i32 = load.global.16 p; b: i32 = load.global.4 p4; c: i32 = load.global.8 p8;
        store.global.16 p, c; store.global.4 p4, a; store.global.8 p8, b";
    assert_eq!(combined(three_of_four), [16, 8, 4]);
}

#[test]
fn accesses_stay_apart_where_joining_them_could_show() {
    let pair = |first: &str, between: &str| {
        combined(&format!(
            "a: i32 = load.global.{first} p; {between}; b: i32 = load.global.4 p4; c: i32 = add a, b; store.global.4 p8, c"
        ))
    };
    assert_eq!(pair("8", ""), [8, 4]);
    assert_eq!(pair("4", ""), [4, 4, 4]);
    assert_eq!(pair("8.volatile", ""), [4, 4, 4]);
    assert_eq!(pair("8", "store.global.4 q, a"), [4, 4, 4, 4]);
    assert_eq!(pair("8", "fence.acquire.device"), [4, 4, 4]);
    let stores = |between: &str| {
        combined(&format!("store.global.8 p, 1:i32; {between}; store.global.4 p4, 2:i32"))
    };
    assert_eq!(stores(""), [8]);
    assert_eq!(stores("store.global.4 q, 3:i32"), [4, 4, 4]);
    assert_eq!(stores("a: i32 = load.global.4 q"), [4, 4, 4]);
    assert_eq!(stores("store.global.2 p2, 3:i16"), [4, 2, 4]);
}

/// Whether each private access has an array of its own.
fn own_arrays(body: &str) -> Vec<bool> {
    let start = "x: ptr = alloca.16.4; y: ptr = alloca.16.4; odd: i1 = trunc id";
    let mut functions = with_pointers(&format!("{start}; {body}"), "");
    private::place(&mut functions, kernel(), 32).unwrap();
    let function = &functions[kernel()];
    let accesses = function.insts().filter_map(|value| function[value].op.access());
    accesses
        .filter(|it| it.space == sorrel_ir::Space::Private)
        .map(|it| it.array.is_some())
        .collect()
}

#[test]
fn a_private_variable_has_its_own_array_until_its_address_escapes() {
    let uses = "store.private.4 x, 1:i32; store.private.4 y, 2:i32";
    assert_eq!(
        own_arrays(&format!("{uses}; z: ptr = select odd, x, y; store.private.4 z, 3:i32")),
        [true; 3]
    );
    assert_eq!(
        own_arrays(&format!("{uses}; z: ptr = ptradd.4 x, id; store.global.8 p, z")),
        [false, true]
    );
    assert_eq!(
        own_arrays(&format!("{uses}; z: i64 = ptrtoint y; store.global.8 p, z")),
        [true, false]
    );
    assert_eq!(
        own_arrays(&format!("{uses}; z: ptr = select odd, x, p; store.generic.4 z, 3:i32")),
        [false, true]
    );
}

/// Each function calls the next twice, the second time only for some arguments.
fn call_tree(depth: u32, between: &str) -> Functions {
    let level = |number: u32| {
        format!(
            "function f{number} {{
            b0(x: i32):
              c: void = call.{next} x
              y: i32 = result.0 c
              rest: i32 = and y, 3:i32
              again: i1 = eq rest, 0:i32
              branch again, b1, b2(y)
            b1:
              d: void = call.{next} y
              z: i32 = result.0 d
              jump b2(z)
            b2(w: i32):
              sum: i32 = add w, x
              return sum
            }}\n",
            next = number + 1
        )
    };
    let leaf = "function leaf {\nb0(x: i32):\ny: i32 = mul x, 77773:i32\nz: i32 = lshr y, 3:i32\nreturn z\n}";
    let body = format!(
        "x: i32 = load.global.4 p; c: void = call.1 x; y: i32 = result.0 c; {between};
        d: void = call.1 y; z: i32 = result.0 d; sum: i32 = xor z, y; store.global.4 q, sum"
    );
    with_pointers(&body, &((1..depth).map(level).collect::<String>() + leaf))
}

#[test]
fn functions_are_shared_only_past_the_budget() {
    for (depth, is_shared) in [(5, false), (20, true)] {
        let functions = call_tree(depth, "");
        let (linked, shared) = calls::link(&functions, kernel()).unwrap();
        assert_eq!(!shared.is_empty(), is_shared);
        assert!(linked.insts().count() < 25_000 && !linked.any_op(|op| matches!(op, Op::Call(_))));
        assert_same_results(&functions, &linked);
    }
}

#[test]
fn a_shared_call_may_lie_in_a_branch_that_inlining_decides() {
    let mut functions = call_tree(20, "e: void = call.21 p, 0:i1; g: void = call.21 p, 1:i1");
    let stage = "function stage {
        b0(p: ptr, on: i1):
          branch on, b1, b2
        b1:
          v: i32 = load.global.4 p
          c: void = call.1 v
          w: i32 = result.0 c
          sum: i32 = add v, w
          store.global.4 p, sum
          jump b2
        b2:
          return
        }";
    functions.push(parse_functions(stage).unwrap()[kernel()].clone());
    let (linked, _) = calls::link(&functions, kernel()).unwrap();
    sorrel_ir::verify(&linked).unwrap();
    assert_same_results(&functions, &linked);
}

#[test]
fn no_barrier_lies_in_a_loop_of_shared_functions() {
    let functions = call_tree(20, "barrier b1; b1:");
    let (linked, shared) = calls::link(&functions, kernel()).unwrap();
    let cfg = Cfg::new(&linked);
    let mut barriers = cfg
        .order
        .iter()
        .filter(|&&it| matches!(linked[it].terminator, sorrel_ir::Terminator::Barrier(_)));
    assert!(!shared.is_empty() && barriers.all(|&block| cfg.depth(block) == 0));
    assert_same_results(&functions, &linked);
}
