//! Floating-point functions, against the host's and within OpenCL's bounds.

use super::rig::{Rig, compare, random};
use anyhow::{Result, ensure};
use sorrel_client::{Query, cl};

const SAMPLES: usize = 1 << 15;

/// An expression of `x`, `y` and `z`, its value, and its bound in ulps for `float` and for
/// `double`. A bound of 0 asks for the correctly rounded result.
type Function = (&'static str, fn([f64; 3]) -> f64, [f64; 2]);

const FUNCTIONS: [Function; 16] = [
    ("x + y", |[x, y, _]| x + y, [0.0, 0.0]),
    ("x * y", |[x, y, _]| x * y, [0.0, 0.0]),
    ("x / y", |[x, y, _]| x / y, [2.5, 0.0]),
    (FMA, |[x, y, z]| x.mul_add(y, z), [0.0, 0.0]),
    ("sqrt(x)", |[x, ..]| x.sqrt(), [3.0, 0.0]),
    ("rsqrt(x)", |[x, ..]| 1.0 / x.sqrt(), [2.0, 2.0]),
    ("rint(x)", |[x, ..]| x.round_ties_even(), [0.0, 0.0]),
    ("fmod(x, y)", |[x, y, _]| x % y, [0.0, 0.0]),
    ("exp(x)", |[x, ..]| x.exp(), [3.0, 3.0]),
    ("exp2(x)", |[x, ..]| x.exp2(), [3.0, 3.0]),
    ("log(x)", |[x, ..]| x.ln(), [3.0, 3.0]),
    ("pow(fabs(x), y)", |[x, y, _]| x.abs().powf(y), [16.0, 16.0]),
    ("sin(x)", |[x, ..]| x.sin(), [4.0, 4.0]),
    ("tan(x)", |[x, ..]| x.tan(), [5.0, 5.0]),
    ("atan2(x, y)", |[x, y, _]| x.atan2(y), [6.0, 6.0]),
    ("tanh(x)", |[x, ..]| x.tanh(), [5.0, 5.0]),
];

/// Its value for `float` cannot be had by rounding the one for `double`.
const FMA: &str = "fma(x, y, z)";

trait Float: bytemuck::Pod + Into<f64> {
    const NAME: &str;
    /// The position of its bound in a [`Function`].
    const COLUMN: usize;
    const CONFIGURATION: u32;
    const DIGITS: i32;
    const LEAST_NORMAL: f64;
    /// How far the host's own inexact functions may be off, in this type's ulps.
    const HOST_ULPS: f64;
    fn from_random(bits: u64) -> Self;
    fn rounded(value: f64) -> Self;
    fn fma(operands: [Self; 3]) -> Self;
}

impl Float for f32 {
    const NAME: &str = "float";
    const COLUMN: usize = 0;
    const CONFIGURATION: u32 = cl::DEVICE_SINGLE_FP_CONFIG;
    const DIGITS: i32 = 24;
    const LEAST_NORMAL: f64 = Self::MIN_POSITIVE as f64;
    const HOST_ULPS: f64 = 0.0;
    fn from_random(bits: u64) -> Self {
        Self::from_bits(bits as u32)
    }
    fn rounded(value: f64) -> Self {
        value as Self
    }
    fn fma([x, y, z]: [Self; 3]) -> Self {
        x.mul_add(y, z)
    }
}

impl Float for f64 {
    const NAME: &str = "double";
    const COLUMN: usize = 1;
    const CONFIGURATION: u32 = cl::DEVICE_DOUBLE_FP_CONFIG;
    const DIGITS: i32 = 53;
    const LEAST_NORMAL: f64 = Self::MIN_POSITIVE;
    const HOST_ULPS: f64 = 2.0;
    fn from_random(bits: u64) -> Self {
        Self::from_bits(bits)
    }
    fn rounded(value: f64) -> Self {
        value
    }
    fn fma([x, y, z]: [Self; 3]) -> Self {
        x.mul_add(y, z)
    }
}

/// Any bits, everyday values, a product that nearly cancels, and the values with special rules.
fn operands<T: Float>(source: &mut fastrand::Rng) -> [T; 3] {
    let special =
        [0.0, -0.0, 1.0, f64::INFINITY, f64::NEG_INFINITY, f64::NAN, T::LEAST_NORMAL / 3.0];
    let mut one = || match source.u8(..16) {
        0 => T::rounded(special[source.usize(..special.len())]),
        1..8 => T::from_random(source.u64(..)),
        _ => T::rounded((source.f64() - 0.5) * 40.0),
    };
    // A signalling NaN need not behave as a quiet one.
    let [x, y, z] = [(); 3]
        .map(|()| one())
        .map(|it| if it.into().is_nan() { T::rounded(f64::NAN) } else { it });
    [x, y, if source.bool() { z } else { T::rounded(-x.into() * y.into()) }]
}

/// The distance in ulps from `result` to `right`, or 0 if it is `right` rounded.
fn error<T: Float>(result: T, right: f64) -> f64 {
    let (result, rounded): (f64, f64) = (result.into(), T::rounded(right).into());
    if result.to_bits() == rounded.to_bits() || (result.is_nan() && rounded.is_nan()) {
        return 0.0;
    }
    let binade = f64::from_bits(right.abs().max(T::LEAST_NORMAL).to_bits() & 0x7ff << 52);
    match (result - right).abs() / binade * 2f64.powi(T::DIGITS - 1) {
        // The sign of a zero is wrong, or only one of the two is not finite.
        distance if distance.is_nan() || result == right => f64::INFINITY,
        distance => distance,
    }
}

fn functions<T: Float>(rig: &Rig) -> Result<String>
where
    [T; 3]: bytemuck::Pod,
{
    let has_denormals = rig.device.value::<u64>(T::CONFIGURATION)? & cl::FP_DENORM != 0;
    let is_flushed = |value: f64| !has_denormals && value != 0.0 && value.abs() <= T::LEAST_NORMAL;
    let kernels = FUNCTIONS.iter().enumerate().map(|(index, (expression, ..))| {
        format!(
            "kernel void f{index}(global T *out, global const T *in) {{
                 size_t i = get_global_id(0);
                 T x = in[3 * i], y = in[3 * i + 1], z = in[3 * i + 2];
                 out[i] = {expression};
             }}\n"
        )
    });
    let program = rig.build(&kernels.collect::<String>(), &format!("-D T={}", T::NAME))?;
    let samples = random(SAMPLES, operands::<T>);
    let (inputs, mut inexact) = (rig.buffer(&samples)?, Vec::new());
    for (index, &(expression, value, bounds)) in FUNCTIONS.iter().enumerate() {
        let kernel = program.kernel(&format!("f{index}"))?;
        let results = rig.run::<T>(&kernel, SAMPLES, &[&inputs], [&[SAMPLES], &[]])?;
        let (bound, mut worst) = (bounds[T::COLUMN], 0f64);
        let allowed = if bound == 0.0 { 0.0 } else { bound + T::HOST_ULPS };
        for (&sample, result) in samples.iter().zip(results) {
            let wide = sample.map(Into::into);
            let right = if expression == FMA { T::fma(sample).into() } else { value(wide) };
            if wide.into_iter().chain([right]).any(is_flushed) {
                continue;
            }
            let (error, result) = (error(result, right), result.into());
            ensure!(
                error <= allowed,
                "{expression} at {wide:?} is {result:e}, and should be {right:e} within {bound} ulps"
            );
            worst = worst.max(error);
        }
        inexact.extend((worst > 0.0).then(|| format!("{expression} {worst:.1}")));
    }
    let denormals = if has_denormals { "with" } else { "without" };
    Ok(format!("{denormals} denormals; worst ulps: {}", inexact.join("; ")))
}

pub fn single(rig: &Rig) -> Result<String> {
    functions::<f32>(rig)
}

pub fn double(rig: &Rig) -> Result<String> {
    functions::<f64>(rig)
}

/// Every finite `half` is loaded, and the point halfway to the next is rounded to even.
pub fn half(rig: &Rig) -> Result<String> {
    const FINITE: usize = 0x7c00;
    let source = "kernel void halves(global half *out, global const half *in) {
        size_t i = get_global_id(0);
        vstore_half(vload_half(i, in), 2 * i, out);
        vstore_half((vload_half(i, in) + vload_half(i + 1, in)) * 0.5f, 2 * i + 1, out);
    }";
    let inputs = rig.buffer(&(0..=FINITE as u16).collect::<Vec<_>>())?;
    let kernel = rig.build(source, "")?.kernel("halves")?;
    let results = rig.run::<[u16; 2]>(&kernel, FINITE, &[&inputs], [&[FINITE], &[]])?;
    compare("conversions of half", &results, |bits| [bits, bits + bits % 2].map(|it| it as u16))?;
    Ok(String::new())
}
