//! The math built-ins against MPFR, within the specification's limits, on each kind of CPU code.

mod cases;
mod check;
mod format;
mod inputs;
mod overloads;
mod reference;

use check::failures;
use format::{DOUBLE, FLOAT, Format, HALF};
use sorrel_tests::host::LOWEST_LEVEL;
use sorrel_tests::in_child;

fn check_every_function(formats: &[Format]) {
    let mut wrong = String::new();
    for &format in formats {
        wrong += &failures(&cases::rounded(), format, "");
        wrong += &failures(&cases::exact_ones(), format, "-cl-fp32-correctly-rounded-divide-sqrt");
    }
    wrong += &failures(&cases::approximate(), FLOAT, "");
    wrong += &failures(&cases::relaxed(), FLOAT, "-cl-fast-relaxed-math");
    assert!(wrong.is_empty(), "{wrong}");
}

/// These variables mean nothing to another device.
fn on_cpu(variables: &[(&str, &str)], body: impl FnOnce()) {
    in_child(&[variables, &[("SORREL_TEST_DEVICE", "cpu")]].concat(), body);
}

#[test]
fn functions_keep_their_limits() {
    check_every_function(&[FLOAT, DOUBLE, HALF]);
}

#[test]
#[cfg(target_arch = "x86_64")]
fn functions_keep_their_limits_with_avx2() {
    on_cpu(&[("SORREL_CPU_LEVEL", "avx2"), ("SORREL_CPU_LOWERING", "simd")], || {
        check_every_function(&[FLOAT, DOUBLE])
    });
}

/// SSE4.2 has no fused multiply-add, and plain NEON has none for `half`.
#[test]
fn functions_keep_their_limits_at_the_lowest_level() {
    on_cpu(&[("SORREL_CPU_LEVEL", LOWEST_LEVEL), ("SORREL_CPU_LOWERING", "simd")], || {
        check_every_function(&[FLOAT, DOUBLE, HALF])
    });
}

#[test]
fn functions_keep_their_limits_as_scalar_code() {
    on_cpu(&[("SORREL_CPU_LOWERING", "scalar")], || check_every_function(&[FLOAT, DOUBLE]));
}
