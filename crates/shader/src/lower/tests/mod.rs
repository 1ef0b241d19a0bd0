//! Runs functions in the interpreter before and after the lowerings.

mod arithmetic;
mod structure;

use super::format::Format;
use crate::foreign::Foreign;
use crate::translate::expand;
use sorrel_interpreter::{Buffers, Launch, Program};
use sorrel_ir::{Binary, Builder, Cast, Compare, Function, Functions, Math, Op, Type, Value};

fn run(functions: Functions, launch: &Launch) -> Buffers {
    let text = functions.values().map(ToString::to_string).collect::<String>();
    Program::new(functions, 4).run(launch).unwrap_or_else(|fault| panic!("{fault}, in\n{text}"))
}

/// Spells a shader's own operations in the IR's, with estimates as poor as Vulkan allows.
fn on_a_poor_device(function: &Function) -> Functions {
    let function = expand(function, |b, step| {
        let (ty, args) = (step.inst.ty, step.operands());
        Some(match Foreign::of(&step.inst.op)? {
            Foreign::NativeDivide => {
                let one = Format::of(ty).power_of_two(b, 0);
                let exact = b.binary(Binary::FDiv, one, args[1]);
                let reciprocal = spoil(b, exact);
                b.binary(Binary::FMul, args[0], reciprocal)
            }
            Foreign::NativeRsqrt => {
                // Mesa gives some number for a negative `double`.
                let size = b.math(Math::FAbs, &args);
                let (one, root) = (Format::of(ty).power_of_two(b, 0), b.math(Math::Sqrt, &[size]));
                let exact = b.binary(Binary::FDiv, one, root);
                spoil(b, exact)
            }
            Foreign::HighestBit => {
                let (top, zeros) = (b.i32(31), b.math(Math::Ctlz, &args));
                b.binary(Binary::Sub, top, zeros)
            }
            Foreign::LowestBit => {
                let (is_zero, none) = (b.compare_with(Compare::Eq, args[0], 0), b.i32(-1));
                let zeros = b.math(Math::Cttz, &args);
                b.select(is_zero, none, zeros)
            }
            Foreign::Pack => b.join_bits(&args, ty),
            Foreign::HighWord => b.split_bits(args[0], ty)[1],
            Foreign::Vector => (0..).zip(args).fold(b.undef(ty), |vector, (lane, word)| {
                let lane = b.i32(lane);
                b.emit(Op::Insert, ty, &[vector, word, lane])
            }),
            other => panic!("{other:?} has no model"),
        })
    });
    Functions::from_iter([function])
}

/// Moves a normal number up or down by 2 ulp of `float`, as one of its own bits says.
fn spoil(b: &mut Builder, exact: Value) -> Value {
    let format = Format::of(b.ty(exact));
    let (bits, error) =
        (format.to_bits(b, exact), 2 << (format.fraction - Format::SINGLE.fraction));
    let [up, down] = [error, -error].map(|error| b.with(Binary::Add, bits, error));
    let is_odd = b.cast(Cast::Trunc, bits, Type::BOOL);
    let moved = b.select(is_odd, up, down);
    let (moved, is_normal) =
        (format.with_bits(b, moved), b.emit(Op::Class(0x108), Type::BOOL, &[exact]));
    b.select(is_normal, moved, exact)
}
