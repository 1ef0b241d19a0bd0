//! The interpreter against values that were worked out from the rules of `docs/ir.md`.

use sorrel_interpreter::{Cause, Fault, Launch, Program};
use sorrel_ir::parse_functions;

/// Runs `body` with sub-groups of 4. Each work-item has a word at `own`, and these are returned.
fn run(sizes: &str, body: &str) -> Result<Vec<u64>, Fault> {
    let text = format!(
        "function f {{\nb0:\nout: ptr = argument.0\nid: i64 = query.position.0\n\
         own: ptr = ptradd.8 out, id\nstore.global.8 own, 0:i64\n{}\nreturn\n}}",
        body.replace(" / ", "\n")
    );
    let launch: Launch = format!("{sizes} arguments buffer:64").parse().unwrap();
    let buffers = Program::new(parse_functions(&text).unwrap(), 4).run(&launch)?;
    let words = buffers[0].as_chunks().0.iter().map(|&word| u64::from_le_bytes(word));
    Ok(words.take(launch.global_size[0] as usize).collect())
}

/// The bits of the value `v` that `body` defines.
fn value(body: &str) -> Result<u64, Cause> {
    let words = run("global 1", &format!("{body} / store.global.1 own, v"));
    words.map(|words| words[0]).map_err(|fault| fault.cause)
}

#[test]
fn operations_give_their_values() {
    let [float, double] = [|it: f64| u64::from((it as f32).to_bits()), f64::to_bits];
    for (body, expected) in [
        ("v: i8 = add 200:i8, 100:i8", 44),
        ("v: i8 = sub.nsw -100:i8, 28:i8", 0x80),
        ("v: i8 = sdiv -7:i8, 2:i8", 0xfd),
        ("v: i8 = srem -7:i8, 2:i8", 0xff),
        ("v: i8 = udiv -7:i8, 2:i8", 124),
        ("v: i8 = ashr -128:i8, 6:i8", 0xfe),
        ("v: i8 = smin -1:i8, 1:i8", 0xff),
        ("v: i8 = umin -1:i8, 1:i8", 1),
        ("v: i1 = slt -1:i16, 0:i16", 1),
        ("v: i1 = ult -1:i16, 0:i16", 0),
        ("v: i16 = sext -2:i8", 0xfffe),
        ("v: i16 = ctlz 3:i16", 14),
        ("v: i16 = cttz 0:i16", 16),
        ("v: i16 = bswap 258:i16", 0x0201),
        ("v: i8 = bitreverse 3:i8", 0xc0),
        ("v: i8 = fshl 1:i8, -128:i8, 9:i8", 3),
        ("v: i8 = fshr 1:i8, 4:i8, 1:i8", 0x82),
        ("v: i8 = sadd.sat 100:i8, 100:i8", 127),
        ("v: i8 = usub.sat 1:i8, 2:i8", 0),
        ("v: i8 = abs -128:i8", 0x80),
        (
            "a: i128 = zext -1:i64 / b: i128 = mul a, a / c: i128 = lshr b, 64:i128 / v: i64 = trunc c",
            u64::MAX - 1,
        ),
        ("v: f32 = fadd 16777216.0:f32, 1.0:f32", float(16777216.0)),
        ("v: f32 = fma 4097.0:f32, 4097.0:f32, -16785408.0:f32", float(1.0)),
        ("v: f32 = frem -7.5:f32, 2.0:f32", float(-1.5)),
        ("v: f32 = minnum NaN:f32, 2.0:f32", float(2.0)),
        ("v: f64 = minimum 0.0:f64, -0.0:f64", double(-0.0)),
        ("v: f64 = roundeven 2.5:f64", double(2.0)),
        ("v: f64 = round 2.5:f64", double(3.0)),
        ("v: f64 = copysign 3.0:f64, -0.0:f64", double(-3.0)),
        ("v: f16 = fptrunc 1.00048828125:f64", 0x3c00),
        ("v: f16 = fptrunc 1.0004882812500009:f64", 0x3c01),
        ("v: f16 = uitofp 70000:i32", 0x7c00),
        ("v: i1 = fult NaN:f32, 1.0:f32", 1),
        ("v: i1 = fone NaN:f32, 1.0:f32", 0),
        ("v: i8 = fptosi -128.9:f32", 0x80),
        ("v: i8 = fptoui -0.5:f32", 0),
        ("v: i8 = fptosi.sat 300.0:f32", 127),
        ("v: i1 = class.16 -1e-40:f32", 1),
        ("v: i1 = class.512 inf:f64", 1),
        ("v: i8x4 = shuffle.3.4.0.7 [1 2 3 4]:i8x4, 9:i8x4", 0x0901_0904),
        ("v: i8x4 = permute [1 2 3 4]:i8x4, [3 3 0 1]:i32x4", 0x0201_0404),
        ("v: i8x2 = insert 7:i8x2, 1:i8, 1:i32", 0x0107),
        ("v: i4 = bitcast [1 0 1 1]:i1x4", 0b1101),
        ("v: i8x2 = select [0 1]:i1x2, 1:i8x2, 2:i8x2", 0x0102),
        ("store.global.1 own, [5 6]:i8x2 / v: i8x2 = load.global.1 own, [0 1]:i1x2", 0x0600),
        (
            "p: ptrx2 = ptradd.1 own, [2 1]:i32x2 / store.global.1 p, [5 6]:i8x2 / v: i8 = add 0:i8, 0:i8",
            0x05_0600,
        ),
        ("a: i64 = atomic.sub.global.8 own, 2:i64 / v: i8 = trunc a", u64::MAX << 8),
        ("a: i8 = atomic.compare_exchange.global.1 own, 1:i8, 9:i8 / v: i8 = load.global.1 own", 0),
        ("a: i8 = atomic.compare_exchange.global.1 own, 0:i8, 9:i8 / v: i8 = load.global.1 own", 9),
    ] {
        assert_eq!(value(body), Ok(expected), "{body}");
    }
}

#[test]
fn what_is_undefined_may_be_computed_and_dropped() {
    for (body, expected) in [
        ("a: i8 = add.nuw -1:i8, 1:i8 / v: i8 = select 0:i1, a, 3:i8", 3),
        ("v: i8 = and undef:i8, 0:i8", 0),
        ("a: i16 = zext undef:i8 / v: i16 = lshr a, 8:i16", 0),
        ("a: i8 = freeze undef:i8 / v: i8 = sub a, a", 0),
        ("v: i8x2 = load.global.1 0:ptr, 0:i1x2", 0),
    ] {
        assert_eq!(value(body), Ok(expected), "{body}");
    }
}

#[test]
fn undefined_behaviour_is_a_fault() {
    for (body, cause) in [
        ("v: i8 = add.nsw 100:i8, 28:i8", "a result is undefined"),
        ("v: i8 = shl.nuw 64:i8, 2:i8", "a result is undefined"),
        ("v: i8 = lshr 1:i8, 8:i8", "a result is undefined"),
        ("v: i8 = fptosi 128.0:f32", "a result is undefined"),
        ("v: f32 = minnum.nnan NaN:f32, 1.0:f32", "a result is undefined"),
        ("a: i8 = add.nuw -1:i8, 1:i8 / v: i8 = and a, 0:i8", "a result is undefined"),
        ("p: ptr = alloca.4.4 / v: i32 = load.private.4 p", "a result is undefined"),
        ("v: i8 = extract 1:i8x2, 2:i32", "a result is undefined"),
        ("v: i8 = udiv 1:i8, 0:i8", "a division"),
        ("v: i8 = srem -128:i8, -1:i8", "a division"),
        ("v: i8 = udiv 1:i8, undef:i8", "a divisor is undefined"),
        ("v: i8 = load.global.1 undef:ptr", "an address is undefined"),
        ("v: i8x2 = load.global.1 own, undef:i1x2", "a mask is undefined"),
        ("p: ptr = ptradd.1 own, 61:i64 / v: i32 = load.global.1 p", "outside every allocation"),
        ("p: ptr = ptradd.1 own, -1:i64 / v: i8 = load.global.1 p", "outside every allocation"),
        ("p: ptr = ptradd.1 own, 2:i64 / v: i32 = load.global.4 p", "not a multiple of 4"),
        ("v: i8 = lane / branch undef:i1, b1, b1 / b1:", "condition is undefined"),
        ("v: i8 = lane / branch 1:i1, b1, b2 / b1: / unreachable / b2:", "unreachable"),
        ("v: i8 = lane / require 1:i1", "before a `require`"),
    ] {
        let fault = value(body).expect_err(body).to_string();
        assert!(fault.contains(cause), "{body}: {fault}");
    }
}

#[test]
fn a_barrier_waits_for_the_whole_group_even_if_it_is_ragged() {
    let reverse = "tile: ptr = query.local_memory.0 / local: i64 = query.local_id.0 / \
        cell: ptr = ptradd.8 tile, local / global: i64 = query.global_id.0 / \
        store.local.8 cell, global / barrier b1 / b1: / size: i64 = query.local_size.0 / \
        last: i64 = sub size, 1:i64 / other: i64 = sub last, local / \
        place: ptr = ptradd.8 tile, other / v: i64 = load.local.8 place / store.global.8 own, v";
    assert_eq!(
        run("global 8 local 5 offset 10", reverse).unwrap(),
        [14, 13, 12, 11, 10, 17, 16, 15]
    );
}

#[test]
fn work_items_must_agree_on_their_barrier_and_on_what_they_keep() {
    let parted = "c: i1 = eq id, 0:i64 / branch c, b1, b2 / b1: / barrier b3 / b3: / return / \
        b2: / barrier b4 / b4:";
    assert_eq!(run("global 2 local 2", parted).unwrap_err().cause, Cause::DifferentBarriers);
    assert_eq!(run("global 2 local 2", "keep.0 id").unwrap_err().cause, Cause::DifferentKeeps);
}

#[test]
fn sub_group_operations_see_those_in_the_same_pass_and_all_after_the_loop() {
    let votes = "jump b1(0:i64, 0:i64) / b1(k: i64, seen: i64): / vote: i64 = ballot 1:i1 / \
        room: i64 = shl seen, 4:i64 / more: i64 = or room, vote / next: i64 = add k, 1:i64 / \
        c: i1 = ult k, id / branch c, b1(next, more), b2 / b2: / \
        before: i64 = fold.add.exclusive 65536:i64 / v: i64 = or more, before / store.global.8 own, v";
    assert_eq!(run("global 4 local 4", votes).unwrap(), [0xf, 0x1_00fe, 0x2_0fec, 0x3_fec8]);
    let neighbour = "lane: i32 = lane / other: i32 = xor lane, 1:i32 / \
        v: i64 = readlane id, other / store.global.8 own, v";
    assert_eq!(run("global 6 local 6", neighbour).unwrap(), [1, 0, 3, 2, 5, 4]);
    assert_eq!(run("global 5 local 5", neighbour).unwrap_err().cause, Cause::Undefined("a result"));
}

#[test]
fn a_mistaken_launch_is_refused() {
    for text in ["4", "global 0", "global 1 1 1 1", "arguments again:0", "arguments bufer"] {
        assert!(text.parse::<Launch>().is_err(), "{text}");
    }
}
