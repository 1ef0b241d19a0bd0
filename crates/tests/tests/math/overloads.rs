//! Each shape of signature, at every width and in every address space, against its scalar form.

use crate::check::PRELUDE;
use sorrel_tests::Session;
use std::fmt::Write;

/// A vector call on `x`, `y` and `n`, and the scalar call that gives its element `k`.
const CALLS: [(&str, &str); 10] = [
    ("exp2(x)", "exp2(x[k])"),
    ("fdim(x, y)", "fdim(x[k], y[k])"),
    ("fma(x, y, x)", "fma(x[k], y[k], x[k])"),
    ("ilogb(x)", "ilogb(x[k])"),
    ("ldexp(x, n)", "ldexp(x[k], n[k])"),
    ("ldexp(x, n.y)", "ldexp(x[k], n.y)"),
    ("fmax(x, y.y)", "fmax(x[k], y.y)"),
    ("step(y.y, x)", "step(y.y, x[k])"),
    ("clamp(x, y.x, y.y)", "clamp(x[k], y.x, y.y)"),
    ("sign(x - y)", "sign(x[k] - y[k])"),
];

/// Sets one bit of `wrong` for each check that fails.
fn kernel(element: &str, width: usize) -> String {
    let mut checks = String::new();
    for (bit, (vector, scalar)) in CALLS.iter().enumerate() {
        writeln!(
            checks,
            "{{ __typeof__({vector}) all = {vector}; EACH bits |= (all[k] != {scalar}) << {bit}; }}"
        )
        .unwrap();
    }
    for (bit, pointer) in (CALLS.len()..).zip(["&own", "&shared", "spare", "(generic V *)&shared"])
    {
        writeln!(
            checks,
            "{{ V all = modf(x, {pointer});
                EACH bits |= (all[k] + (*{pointer})[k] != x[k] || all[k] >= 1) << {bit}; }}"
        )
        .unwrap();
    }
    format!(
        "#define V {element}{width}
        #define EACH _Pragma(\"unroll\") for (int k = 0; k < {width}; k++)
        kernel void {element}_{width}(global V *spare, global int *wrong, int one) {{
            local V shared;
            V x, y, own;
            int{width} n;
            EACH x[k] = (k + one) * 0.75f, y[k] = k + 1.5f * one, n[k] = k - 8 * one;
            int bits = 0;
            {checks}
            *wrong = bits;
        }}
        #undef V
        #undef EACH\n"
    )
}

#[test]
fn vector_and_pointer_overloads_agree_with_the_scalar_function() {
    let shapes = [("float", 2), ("float", 3), ("float", 16), ("double", 4), ("half", 8)];
    let kernels: String = shapes.iter().map(|&(element, width)| kernel(element, width)).collect();
    let session = Session::new();
    let program = session.build(format!("{PRELUDE}{kernels}"), "-cl-std=CL3.0");
    for (element, width) in shapes {
        let (spare, wrong) = (session.zeros::<f64>(16), session.buffer(&[-1i32]));
        session.run(&program.kernel(&format!("{element}_{width}")), 1, &[&spare, &wrong, &1i32]);
        assert_eq!(session.read(&wrong), [0], "the checks that fail for {element}{width}");
    }
}
