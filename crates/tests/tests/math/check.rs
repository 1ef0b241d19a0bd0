//! Runs expressions on the device, and holds their results against MPFR's.

use crate::format::{Format, exact};
use crate::inputs::{Arguments, Domain, arguments};
use rug::Float;
use sorrel_tests::{Session, cl, device_info};
use std::fmt::Write;

#[derive(Clone, Copy)]
pub enum Limit {
    /// Correctly rounded.
    Exact,
    /// For `half`, `float` and `double`.
    Ulps([f64; 3]),
    /// A share of the result, or of 1 if that is more.
    Scaled(f64),
}

/// The exact result, or `None` where the specification leaves it open.
pub type Reference = fn(Arguments, Format) -> Option<Float>;

pub struct Case {
    /// OpenCL C on `T x, y, z` and `int n`. It may store to `T t` and `int i`.
    pub expression: &'static str,
    pub domain: Domain,
    pub limit: Limit,
    pub reference: Reference,
}

pub const PRELUDE: &str = "#pragma OPENCL EXTENSION cl_khr_fp16 : enable\n";

fn source(cases: &[Case], format: Format) -> String {
    let Format { name, bits_type, max_exponent, .. } = format;
    let mut text = format!(
        "{PRELUDE}typedef {name} T; typedef {name}2 T2; typedef {name}3 T3; typedef {name}4 T4;
        typedef {bits_type} U; enum {{ LARGEST_EXPONENT = {max_exponent} }};\n"
    );
    for (index, Case { expression, .. }) in cases.iter().enumerate() {
        writeln!(
            text,
            "kernel void case{index}(global const double4 *in, global double *out) {{
                double4 row = in[get_global_id(0)];
                T x = row.x, y = row.y, z = row.z, t;
                int n = row.w, i;
                out[get_global_id(0)] = ({expression});
            }}"
        )
        .unwrap();
    }
    text
}

fn is_same(a: f64, b: f64) -> bool {
    a.to_bits() == b.to_bits() || (a.is_nan() && b.is_nan())
}

fn is_within(limit: Limit, format: Format, x: f64, got: f64, wanted: &Float) -> bool {
    let rounded = format.round(wanted);
    // The specification prescribes these results, and allows them no error.
    let is_prescribed =
        !wanted.is_normal() || (*wanted == rounded && (x == 0.0 || x.is_infinite()));
    is_same(got, rounded)
        || match limit {
            Limit::Exact => false,
            Limit::Ulps(limits) => {
                !is_prescribed && format.ulps(got, wanted) <= limits[format.index]
            }
            Limit::Scaled(share) => (exact(got) - wanted).abs() <= share * rounded.abs().max(1.0),
        }
}

fn keeps_denormals(format: Format) -> bool {
    let queries = [
        cl::CL_DEVICE_HALF_FP_CONFIG,
        cl::CL_DEVICE_SINGLE_FP_CONFIG,
        cl::CL_DEVICE_DOUBLE_FP_CONFIG,
    ];
    device_info::<u64>(queries[format.index]) & cl::CL_FP_DENORM != 0
}

/// A device without denormals may take each as a zero of either sign, in operands and in results.
fn is_within_if_flushed(case: &Case, format: Format, given: Arguments, got: f64) -> bool {
    let is_denormal = |value: f64| value != 0.0 && value.abs() < format.least_normal();
    let readings =
        |value| [value, 0.0, -0.0].into_iter().take(if is_denormal(value) { 3 } else { 1 });
    let pairs = readings(given.x).flat_map(|x| readings(given.y).map(move |y| (x, y)));
    let mut all =
        pairs.flat_map(|(x, y)| readings(given.z).map(move |z| Arguments { x, y, z, ..given }));
    let has_denormal = [given.x, given.y, given.z, got].into_iter().any(is_denormal);
    all.any(|taken| {
        (case.reference)(taken, format).is_none_or(|wanted| {
            let is_tiny =
                *wanted.as_abs() < format.least_normal() && (has_denormal || wanted != 0.0);
            (is_tiny && got.abs() < format.least_normal() && (got == 0.0 || wanted == 0.0))
                || is_within(case.limit, format, taken.x, got, &wanted)
        })
    })
}

/// A line for the first wrong result of each case.
pub fn failures(cases: &[Case], format: Format, options: &str) -> String {
    let session = Session::new();
    let program = session.build(source(cases, format), options);
    let (mut failures, may_flush) = (String::new(), !keeps_denormals(format));
    for (index, case) in cases.iter().enumerate() {
        let arguments = arguments(format, case.domain);
        let rows: Vec<_> = arguments.iter().map(|a| [a.x, a.y, a.z, f64::from(a.n)]).collect();
        let (input, output) = (session.buffer(&rows), session.zeros::<f64>(rows.len()));
        session.run(&program.kernel(&format!("case{index}")), rows.len(), &[&input, &output]);
        let mut results = arguments.into_iter().zip(session.read(&output));
        let failure = results.find_map(|(arguments, got)| {
            let wanted = (case.reference)(arguments, format)?;
            let is_right = is_within(case.limit, format, arguments.x, got, &wanted)
                || (may_flush && is_within_if_flushed(case, format, arguments, got));
            (!is_right).then(|| {
                format!(
                    "{}: {} is {got:e}, not {:e}, for {arguments:?}\n",
                    format.name,
                    case.expression,
                    wanted.to_f64()
                )
            })
        });
        failures.extend(failure);
    }
    failures
}
