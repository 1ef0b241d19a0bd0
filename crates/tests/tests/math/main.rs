//! The math built-ins against MPFR, within the specification's limits, on each kind of CPU code.

mod cases;
mod check;
mod format;
mod inputs;
mod overloads;
mod reference;

use check::check;
use format::{DOUBLE, FLOAT, HALF};
use sorrel_tests::in_child;

fn check_every_function() {
    for format in [FLOAT, DOUBLE, HALF] {
        check(&cases::rounded(), format, "");
        check(&cases::exact_ones(), format, "-cl-fp32-correctly-rounded-divide-sqrt");
    }
    check(&cases::approximate(), FLOAT, "");
    check(&cases::relaxed(), FLOAT, "-cl-fast-relaxed-math");
}

#[test]
fn functions_keep_their_limits() {
    check_every_function();
}

#[test]
fn functions_keep_their_limits_with_avx2() {
    in_child(&[("SORREL_CPU_LEVEL", "avx2")], check_every_function);
}

#[test]
fn functions_keep_their_limits_without_fused_multiply_add() {
    in_child(&[("SORREL_CPU_LEVEL", "sse4.2")], check_every_function);
}

#[test]
fn functions_keep_their_limits_as_scalar_code() {
    in_child(&[("SORREL_CPU_LOWERING", "scalar")], check_every_function);
}
