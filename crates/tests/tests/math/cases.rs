//! Each function with its reference, and the error that the OpenCL C specification allows it.

use crate::check::Limit::{Exact, Scaled, Ulps};
use crate::check::{Case, Limit, Reference};
use crate::format::exact;
use crate::inputs::Domain::{self, Between, Cancelling, Many, One, Powers};
use crate::reference::{self, pi, wide};
use rug::ops::Pow;
use std::f64::consts::{FRAC_PI_2, PI};

fn case(expression: &'static str, domain: Domain, limit: Limit, reference: Reference) -> Case {
    Case { expression, domain, limit, reference }
}

/// A limit that `float` and `double` share.
fn ulps(half: u8, wider: u8) -> Limit {
    Ulps([half, wider, wider].map(f64::from))
}

#[rustfmt::skip]
pub fn rounded() -> Vec<Case> {
    vec![
        case("acos(x)", One, ulps(2, 4), |a, _| Some(exact(a.x).acos())),
        case("acosh(x)", One, ulps(2, 4), |a, _| Some(exact(a.x).acosh())),
        case("acospi(x)", One, ulps(2, 5), |a, _| Some(exact(a.x).acos() / pi())),
        case("asin(x)", One, ulps(2, 4), |a, _| Some(exact(a.x).asin())),
        case("asinh(x)", One, ulps(2, 4), |a, _| Some(exact(a.x).asinh())),
        case("asinpi(x)", One, ulps(2, 5), |a, _| Some(exact(a.x).asin() / pi())),
        case("atan(x)", One, ulps(2, 5), |a, _| Some(exact(a.x).atan())),
        case("atan(x)", Between(2.0, 99.0), ulps(1, 1), |a, _| Some(exact(a.x).atan())),
        case("atanh(x)", One, ulps(2, 5), |a, _| Some(exact(a.x).atanh())),
        case("atanpi(x)", One, ulps(2, 5), |a, _| Some(exact(a.x).atan() / pi())),
        case("atan2(x, y)", Many, ulps(2, 6), |a, _| Some(exact(a.x).atan2(&exact(a.y)))),
        case("atan2pi(x, y)", Many, ulps(2, 6), |a, _| Some(exact(a.x).atan2(&exact(a.y)) / pi())),
        case("cbrt(x)", One, ulps(2, 2), |a, _| Some(exact(a.x).cbrt())),
        case("cos(x)", One, ulps(2, 4), |a, _| Some(exact(a.x).cos())),
        case("cosh(x)", One, ulps(2, 4), |a, _| Some(exact(a.x).cosh())),
        case("cospi(x)", One, ulps(2, 4), |a, _| Some(reference::cospi(a.x))),
        case("erf(x)", One, ulps(4, 16), |a, _| Some(exact(a.x).erf())),
        case("erfc(x)", One, ulps(4, 16), |a, _| Some(exact(a.x).erfc())),
        case("exp(x)", One, ulps(2, 3), |a, _| Some(exact(a.x).exp())),
        case("exp2(x)", One, ulps(2, 3), |a, _| Some(exact(a.x).exp2())),
        case("exp10(x)", One, ulps(2, 3), |a, _| Some(exact(a.x).exp10())),
        case("expm1(x)", One, ulps(2, 3), |a, _| Some(exact(a.x).exp_m1())),
        case("hypot(x, y)", Many, ulps(2, 4), |a, _| Some(exact(a.x).hypot(&exact(a.y)))),
        // The specification sets no limit for lgamma. Next to its negative zeros ours is absolute.
        case("lgamma(fabs(x))", One, ulps(2, 16), |a, _| Some(exact(a.x.abs()).ln_gamma())),
        case("lgamma_r(x, &i)", One, Scaled(1e-3), |a, _| Some(exact(a.x).ln_abs_gamma().0)),
        case("log(x)", One, ulps(2, 3), |a, _| Some(exact(a.x).ln())),
        case("log2(x)", One, ulps(2, 3), |a, _| Some(exact(a.x).log2())),
        case("log10(x)", One, ulps(2, 3), |a, _| Some(exact(a.x).log10())),
        case("log1p(x)", One, ulps(2, 2), |a, _| Some(exact(a.x).ln_1p())),
        case("pow(x, y)", Powers, ulps(4, 16), |a, _| Some(exact(a.x).pow(exact(a.y)))),
        case("pown(x, n)", Powers, ulps(4, 16), |a, _| Some(exact(a.x).pow(a.n))),
        case("powr(x, y)", Powers, ulps(4, 16), |a, _| Some(reference::powr(a.x, a.y))),
        case("rootn(x, n)", Many, ulps(4, 16), |a, _| Some(reference::rootn(a.x, a.n))),
        case("rsqrt(x)", One, ulps(1, 2), |a, _| Some(exact(a.x).sqrt().recip())),
        case("sin(x)", One, ulps(2, 4), |a, _| Some(exact(a.x).sin())),
        case("sincos(x, &t)", One, ulps(2, 4), |a, _| Some(exact(a.x).sin())),
        case("sincos(x, &t), t", One, ulps(2, 4), |a, _| Some(exact(a.x).cos())),
        case("sinh(x)", One, ulps(2, 4), |a, _| Some(exact(a.x).sinh())),
        case("sinpi(x)", One, ulps(2, 4), |a, _| Some(reference::sinpi(a.x))),
        case("tan(x)", One, ulps(2, 5), |a, _| Some(exact(a.x).tan())),
        case("tanh(x)", One, ulps(2, 5), |a, _| Some(exact(a.x).tanh())),
        case("tanpi(x)", One, ulps(2, 6), |a, _| Some(reference::tanpi(a.x))),
        case("tgamma(x)", One, ulps(4, 16), |a, _| Some(exact(a.x).gamma())),
        case("degrees(x)", One, ulps(2, 2), |a, _| Some(exact(a.x) * 180 / pi())),
        case("radians(x)", One, ulps(2, 2), |a, _| Some(exact(a.x) * pi() / 180)),
        case("length((T3)(x, y, z))", Many, ulps(2, 4),
            |a, _| Some(reference::length(&[a.x, a.y, a.z]))),
        case("distance((T4)(x, 0, z, 1), (T4)(0, y, 0, 1))", Many, ulps(2, 4),
            |a, _| Some(reference::length(&[a.x, a.y, a.z]))),
        case("normalize(x)", One, ulps(2, 3), |a, _| Some(reference::normalised(&[a.x]))),
        case("normalize((T3)(x, y, z)).x", Many, ulps(2, 5),
            |a, _| Some(reference::normalised(&[a.x, a.y, a.z]))),
        // The sum of squares overflows, and the first element of the result is denormal.
        case("normalize((T2)(ldexp(x, -LARGEST_EXPONENT / 2), ldexp((T)4, LARGEST_EXPONENT / 2))).x",
            Between(1.0, 2.0), ulps(2, 4), |a, format| Some(exact(a.x) >> (format.max_exponent + 1))),
        case("dot((T2)(x, y), (T2)(z, x))", Between(-1.0, 1.0), Scaled(2e-3),
            |a, _| Some(exact(a.x * a.z + a.y * a.x))),
        case("cross((T4)(x, y, z, 1), (T4)(y, z, x, 1)).y", Between(-1.0, 1.0), Scaled(2e-3),
            |a, _| Some(exact(a.z * a.y - a.x * a.x))),
        case("mad(x, y, z)", Between(-1.0, 1.0), Scaled(2e-3), |a, _| Some(exact(a.x * a.y + a.z))),
        case("mix(x, y, z)", Between(0.0, 1.0), Scaled(1e-3),
            |a, _| Some(exact(a.x + (a.y - a.x) * a.z))),
        case("smoothstep((T)1, (T)3, x)", Between(0.0, 4.0), Scaled(1e-3), |a, _| {
            let t = ((a.x - 1.0) / 2.0).clamp(0.0, 1.0);
            Some(exact(t * t * (3.0 - 2.0 * t)))
        }),
    ]
}

#[rustfmt::skip]
pub fn exact_ones() -> Vec<Case> {
    vec![
        case("ceil(x)", One, Exact, |a, _| Some(exact(a.x.ceil()))),
        case("floor(x)", One, Exact, |a, _| Some(exact(a.x.floor()))),
        case("rint(x)", One, Exact, |a, _| Some(exact(a.x.round_ties_even()))),
        case("round(x)", One, Exact, |a, _| Some(exact(a.x.round()))),
        case("trunc(x)", One, Exact, |a, _| Some(exact(a.x.trunc()))),
        case("fabs(x)", One, Exact, |a, _| Some(exact(a.x.abs()))),
        case("sqrt(x)", One, Exact, |a, _| Some(exact(a.x).sqrt())),
        case("copysign(x, y)", Many, Exact, |a, _| (!a.y.is_nan()).then(|| exact(a.x.copysign(a.y)))),
        case("fdim(x, y)", Many, Exact, |a, _| Some(wide(a.x).positive_diff(&exact(a.y)))),
        case("fma(x, y, z)", Cancelling, Exact, |a, _| Some(wide(a.x) * a.y + exact(a.z))),
        case("fmax(x, y)", Many, Exact, |a, _| reference::unless_zeros(a.x, a.y, a.x.max(a.y))),
        case("fmin(x, y)", Many, Exact, |a, _| reference::unless_zeros(a.x, a.y, a.x.min(a.y))),
        case("maxmag(x, y)", Many, Exact, |a, _| reference::by_magnitude(a.x, a.y, true, a.x.max(a.y))),
        case("minmag(x, y)", Many, Exact, |a, _| reference::by_magnitude(a.x, a.y, false, a.x.min(a.y))),
        case("fmod(x, y)", Many, Exact, |a, _| Some(exact(a.x) % exact(a.y))),
        case("remainder(x, y)", Many, Exact, |a, _| Some(exact(a.x).remainder(&exact(a.y)))),
        case("remquo(x, y, &i), i", Many, Exact, |a, _| Some(reference::quotient(a.x, a.y))),
        case("fract(x, &t)", One, Exact, |a, format| Some(reference::fract(a.x, format))),
        case("fract(x, &t), t", One, Exact, |a, _| Some(exact(a.x.floor()))),
        case("modf(x, &t)", One, Exact, |a, _| Some(exact(a.x).fract())),
        case("modf(x, &t), t", One, Exact, |a, _| Some(exact(a.x.trunc()))),
        case("frexp(x, &i)", One, Exact, |a, _| Some(exact(a.x) >> reference::exponent(a.x))),
        case("frexp(x, &i), i", One, Exact, |a, _| Some(exact(reference::exponent(a.x).into()))),
        case("logb(x)", One, Exact, |a, _| Some(reference::logb(a.x))),
        case("ilogb(x) == (x == 0 ? FP_ILOGB0 : isfinite(x) ? (int)logb(x) : FP_ILOGBNAN)", One, Exact,
            |_, _| Some(exact(1.0))),
        case("ldexp(x, n)", Many, Exact, |a, _| Some(exact(a.x) << a.n.clamp(-9999, 9999))),
        case("lgamma_r(x, &i), i", One, Exact, |a, _| reference::gamma_sign(a.x)),
        case("nan((U)n)", Many, Exact, |_, _| Some(exact(f64::NAN))),
        case("nextafter(x, y)", Many, Exact, |a, format| Some(exact(format.next(a.x, a.y)))),
        case("sign(x)", One, Exact, |a, _| {
            Some(exact(if a.x.is_nan() { 0.0 } else if a.x == 0.0 { a.x } else { a.x.signum() }))
        }),
        case("step(x, y)", Many, Exact, |a, _| Some(exact(if a.y < a.x { 0.0 } else { 1.0 }))),
        case("max(x, y)", Between(-9.0, 9.0), Exact, |a, _| Some(exact(a.x.max(a.y)))),
        case("min(x, y)", Between(-9.0, 9.0), Exact, |a, _| Some(exact(a.x.min(a.y)))),
        case("clamp(x, (T)1, (T)3)", One, Exact,
            |a, _| Some(exact(if a.x.is_nan() { 1.0 } else { a.x.clamp(1.0, 3.0) }))),
        case("fabs(sin(x)) <= 1 && fabs(cos(x)) <= 1", Between(FRAC_PI_2 - 1e-4, FRAC_PI_2 + 1e-4), Exact,
            |_, _| Some(exact(1.0))),
    ]
}

/// The `half_`, `native_` and `fast_` functions, which take `float` alone.
#[rustfmt::skip]
pub fn approximate() -> Vec<Case> {
    let (half, native) = (Ulps([8192.0; 3]), Scaled(2f64.powi(-16)));
    let (angles, exponents, positive) = (Between(-9.0, 9.0), Between(-30.0, 30.0), Between(0.01, 99.0));
    vec![
        case("half_cos(x)", angles, half, |a, _| Some(exact(a.x).cos())),
        case("half_sin(x)", angles, half, |a, _| Some(exact(a.x).sin())),
        case("half_tan(x)", angles, half, |a, _| Some(exact(a.x).tan())),
        case("half_exp(x)", One, half, |a, _| Some(exact(a.x).exp())),
        case("half_exp2(x)", One, half, |a, _| Some(exact(a.x).exp2())),
        case("half_exp10(x)", One, half, |a, _| Some(exact(a.x).exp10())),
        case("half_log(x)", One, half, |a, _| Some(exact(a.x).ln())),
        case("half_log2(x)", One, half, |a, _| Some(exact(a.x).log2())),
        case("half_log10(x)", One, half, |a, _| Some(exact(a.x).log10())),
        case("half_powr(x, y)", Powers, half, |a, _| Some(reference::powr(a.x, a.y))),
        case("half_divide(x, y)", Many, half, |a, _| Some(exact(a.x) / a.y)),
        case("half_recip(x)", One, half, |a, _| Some(exact(a.x).recip())),
        case("half_sqrt(x)", One, half, |a, _| Some(exact(a.x).sqrt())),
        case("half_rsqrt(x)", One, half,
            |a, _| (!(a.x as f32).is_subnormal()).then(|| exact(a.x).sqrt().recip())),
        case("native_cos(x)", angles, native, |a, _| Some(exact(a.x).cos())),
        case("native_sin(x)", angles, native, |a, _| Some(exact(a.x).sin())),
        case("native_tan(x)", Between(-1.4, 1.4), native, |a, _| Some(exact(a.x).tan())),
        case("native_exp(x)", exponents, native, |a, _| Some(exact(a.x).exp())),
        case("native_exp(-1000 * x)", Between(1.0, 1e9), Exact, |_, _| Some(exact(0.0))),
        case("native_exp2(x)", exponents, native, |a, _| Some(exact(a.x).exp2())),
        case("native_exp10(x)", exponents, native, |a, _| Some(exact(a.x).exp10())),
        case("native_log(x)", positive, native, |a, _| Some(exact(a.x).ln())),
        case("native_log2(x)", positive, native, |a, _| Some(exact(a.x).log2())),
        case("native_log10(x)", positive, native, |a, _| Some(exact(a.x).log10())),
        case("native_powr(x, y)", Between(0.0, 3.0), native, |a, _| Some(reference::powr(a.x, a.y))),
        case("native_divide(x, y)", positive, native, |a, _| Some(exact(a.x) / a.y)),
        case("native_recip(x)", positive, native, |a, _| Some(exact(a.x).recip())),
        case("native_sqrt(x)", positive, native, |a, _| Some(exact(a.x).sqrt())),
        case("native_rsqrt(x)", positive, half, |a, _| Some(exact(a.x).sqrt().recip())),
        case("fast_distance((T2)(x, 0), (T2)(0, y))", positive, half,
            |a, _| Some(reference::length(&[a.x, a.y]))),
        case("fast_normalize((T3)(x, y, z)).x", positive, half,
            |a, _| Some(reference::normalised(&[a.x, a.y, a.z]))),
    ]
}

/// The `float` functions that `-cl-fast-relaxed-math` changes, and some that it must not break.
#[rustfmt::skip]
pub fn relaxed() -> Vec<Case> {
    let (absolute, loose) = (Scaled(2f64.powi(-11)), Ulps([8192.0; 3]));
    vec![
        case("cos(x)", Between(-PI, PI), absolute, |a, _| Some(exact(a.x).cos())),
        case("sin(x)", Between(-PI, PI), absolute, |a, _| Some(exact(a.x).sin())),
        case("tan(x)", Between(-PI, PI), loose, |a, _| Some(exact(a.x).tan())),
        case("exp(x)", Between(-80.0, 80.0), ulps(3, 3), |a, _| Some(exact(a.x).exp())),
        case("log(x)", Between(2.0, 1e9), ulps(3, 3), |a, _| Some(exact(a.x).ln())),
        case("pow(x, y)", Between(0.1, 20.0), loose, |a, _| Some(exact(a.x).pow(exact(a.y)))),
        case("pown(x, 9)", Between(-9.0, 9.0), loose, |a, _| Some(exact(a.x).pow(9))),
        case("rootn(x, 3)", Between(-9.0, 9.0), loose, |a, _| Some(exact(a.x).cbrt())),
        case("round(x)", Between(-9.0, 9.0), Exact, |a, _| Some(exact(a.x.round()))),
    ]
}
