//! The integer functions and the conversions, against 128-bit arithmetic.

use crate::modes::{self, modes};
use crate::values::{ELEMENTS, Element, Kind};
use sorrel_tests::{Session, cl, device_info};

/// A multiple of every vector width.
const COUNT: usize = 48 * 16;

/// A function's arguments, and its result for a type.
type Function = (&'static str, &'static str, fn(Element, [i128; 3]) -> i128);

fn range(element: Element) -> (i128, i128) {
    match element.kind {
        Kind::Signed => (-(1 << (element.bits() - 1)), (1 << (element.bits() - 1)) - 1),
        _ => (0, (1 << element.bits()) - 1),
    }
}

fn saturate(element: Element, value: i128) -> i128 {
    value.clamp(range(element).0, range(element).1)
}

fn unsigned(element: Element, value: i128) -> u128 {
    Element { kind: Kind::Unsigned, ..element }.wrap(value) as u128
}

/// The low bits of the result are right even where the product passes `i128::MAX`.
fn high_half(element: Element, a: i128, b: i128) -> i128 {
    a.wrapping_mul(b) >> element.bits()
}

const FUNCTIONS: &[Function] = &[
    ("abs", "a", |_, [a, ..]| a.abs()),
    ("abs_diff", "a, b", |_, [a, b, _]| (a - b).abs()),
    ("add_sat", "a, b", |t, [a, b, _]| saturate(t, a + b)),
    ("sub_sat", "a, b", |t, [a, b, _]| saturate(t, a - b)),
    ("hadd", "a, b", |_, [a, b, _]| (a + b) >> 1),
    ("rhadd", "a, b", |_, [a, b, _]| (a + b + 1) >> 1),
    ("clamp", "a, min(b, c), max(b, c)", |_, [a, b, c]| a.clamp(b.min(c), b.max(c))),
    ("clz", "a", |t, [a, ..]| (unsigned(t, a).leading_zeros() + t.bits() - 128).into()),
    ("ctz", "a", |t, [a, ..]| a.trailing_zeros().min(t.bits()).into()),
    ("popcount", "a", |t, [a, ..]| unsigned(t, a).count_ones().into()),
    ("bit_reverse", "a", |t, [a, ..]| a.reverse_bits() >> (128 - t.bits())),
    ("mul_hi", "a, b", |t, [a, b, _]| high_half(t, a, b)),
    ("mad_hi", "a, b, c", |t, [a, b, c]| high_half(t, a, b) + c),
    ("mad_sat", "a, b, c", |t, [a, b, c]| saturate(t, a.saturating_mul(b).saturating_add(c))),
    ("rotate", "a, b", |t, [a, b, _]| {
        let (bits, count) = (unsigned(t, a), b.rem_euclid(t.bits().into()) as u32);
        (bits << count | bits >> (t.bits() - count)) as i128
    }),
    ("bitselect", "a, b, c", |_, [a, b, c]| a & !c | b & c),
    ("bitfield_insert", "a, b, 2, 5", |_, [a, b, _]| a & !124 | b << 2 & 124),
    ("bitfield_extract_signed", "a, 3, 5", |_, [a, ..]| a << 120 >> 123),
    ("bitfield_extract_unsigned", "a, 3, 5", |_, [a, ..]| a >> 3 & 31),
];

/// Values near powers of two and near their sums, where rounding and saturation decide.
fn awkward(random: &mut fastrand::Rng, bits: u32) -> i128 {
    let mut value = random.i128(-2..3);
    for _ in 0..random.u8(..3) {
        value += 1 << random.u32(..=bits);
    }
    [value, -value, value + (1 << (bits - 1)), random.i128(..)][random.usize(..4)]
}

fn integers(element: Element, seed: u64) -> Vec<i128> {
    let mut random = fastrand::Rng::with_seed(seed);
    (0..COUNT).map(|_| element.wrap(awkward(&mut random, element.bits()))).collect()
}

fn to_bytes(element: Element, values: impl IntoIterator<Item = i128>) -> Vec<u8> {
    values
        .into_iter()
        .flat_map(|value| value.to_le_bytes().into_iter().take(element.bytes))
        .collect()
}

/// One expression of the inputs `a`, `b` and `c`, in which `#` stands for the vector width.
struct Check {
    expression: String,
    result: Element,
    expected: Vec<u8>,
}

/// Evaluates every check in one kernel, `width` elements at a time.
fn verify(session: &Session, input: Element, values: &[u8], width: usize, checks: &[Check]) {
    let n = if width == 1 { String::new() } else { width.to_string() };
    let mut source = format!(
        "#define vload(i, p) (p)[i]\n#define vstore(x, i, p) (p)[i] = x\n\
         kernel void test(global {0} *in, global ulong *out) {{\nsize_t i = get_global_id(0);\n\
         {0}{n} a = vload{n}(i, in), b = vload{n}(i, in + {COUNT}), c = vload{n}(i, in + 2 * {COUNT});\n",
        input.name
    );
    for (row, Check { expression, result, .. }) in checks.iter().enumerate() {
        let (expression, result) = (expression.replace('#', &n), result.name);
        let place = format!("(global {result} *)(out + {row} * {COUNT})");
        source += &format!("vstore{n}(as_{result}{n}({expression}), i, {place});\n");
    }
    let kernel = session.build(source + "}", "-cl-std=CL3.0").kernel("test");
    let out = session.zeros::<u8>(8 * COUNT * checks.len());
    session.run(&kernel, COUNT / width, &[&session.buffer(values), &out]);
    for (check, actual) in checks.iter().zip(session.read(&out).chunks(8 * COUNT)) {
        if let Some(difference) = check.result.difference(actual, &check.expected) {
            panic!("{} of {}{n}: {difference}", check.expression, input.name);
        }
    }
}

/// Each mode takes each type once, and the widths go round.
fn in_each_mode(test: impl Fn(&Session, Element, usize)) {
    // These make their code as the vector modes do, for kernels as plain as ours.
    let alike = [modes::Kind::Default, modes::Kind::Specialised, modes::Kind::Background];
    for (turn, mode) in modes().iter().filter(|mode| !alike.contains(&mode.kind)).enumerate() {
        mode.run(|| {
            let session = Session::new();
            for (index, element) in ELEMENTS.into_iter().enumerate() {
                test(&session, element, [1, 2, 1, 3, 1, 4][(index + turn) % 6]);
            }
        });
    }
}

#[test]
fn integer_functions_match_wide_arithmetic() {
    in_each_mode(|session, element, width| {
        if element.kind == Kind::Float {
            return;
        }
        let [a, b, c] = [1, 2, 3].map(|seed| integers(element, seed));
        let checks = FUNCTIONS.iter().map(|(name, arguments, function)| Check {
            expression: format!("{name}({arguments})"),
            result: element,
            expected: to_bytes(element, (0..COUNT).map(|i| function(element, [a[i], b[i], c[i]]))),
        });
        let checks: Vec<_> = checks.collect();
        verify(session, element, &to_bytes(element, [a, b, c].concat()), width, &checks);
    });
}

/// A number to convert. A float is held as the double that equals it.
#[derive(Clone, Copy)]
enum Number {
    Integer(i128),
    Float(f64),
}

fn to_integer(number: Number, to: Element, mode: &str) -> i128 {
    let whole = match (number, mode) {
        (Number::Integer(x), _) => x,
        (Number::Float(x), "rte") => x.round_ties_even() as i128,
        (Number::Float(x), "rtp") => x.ceil() as i128,
        (Number::Float(x), "rtn") => x.floor() as i128,
        (Number::Float(x), _) => x as i128,
    };
    saturate(to, whole)
}

/// The result's bits.
fn to_float(number: Number, to: Element, mode: &str) -> i128 {
    let (single, double) = match number {
        Number::Integer(x) => (x as f32, x as f64),
        Number::Float(x) => (x as f32, x),
    };
    let nearest = if to.bytes == 4 { single.into() } else { double };
    let side = match number {
        Number::Integer(x) => Some((nearest as i128).cmp(&x)),
        Number::Float(x) => nearest.partial_cmp(&x),
    };
    let upward = mode == "rtp" || mode == "rtz" && nearest.is_sign_negative();
    let (single, double) = match side {
        _ if mode == "rte" => (single, double),
        Some(std::cmp::Ordering::Less) if upward => (single.next_up(), double.next_up()),
        Some(std::cmp::Ordering::Greater) if !upward => (single.next_down(), double.next_down()),
        _ => (single, double),
    };
    if to.bytes == 4 { single.to_bits().into() } else { double.to_bits().into() }
}

fn numbers(element: Element) -> Vec<Number> {
    if element.kind != Kind::Float {
        return integers(element, 4).into_iter().map(Number::Integer).collect();
    }
    let mut random = fastrand::Rng::with_seed(5);
    let has_denormals = device_info::<u64>(cl::CL_DEVICE_SINGLE_FP_CONFIG) & cl::CL_FP_DENORM != 0;
    let [tiny, denormal] = if has_denormals { [1e-50, 1e-40] } else { [1e-37; 2] };
    let special =
        [f64::NAN, f64::INFINITY, -f64::INFINITY, -0.0, tiny, -tiny, 1e39, -1e39, denormal];
    let ordinary = std::iter::repeat_with(|| {
        let bits = [4, 8, 16, 32, 64][random.usize(..5)];
        awkward(&mut random, bits) as f64 + f64::from(random.i8(-2..3)) / 4.0
    });
    let narrow = |x: f64| if element.bytes == 4 { (x as f32).into() } else { x };
    special.into_iter().chain(ordinary).take(COUNT).map(narrow).map(Number::Float).collect()
}

#[test]
fn conversions_round_and_saturate() {
    in_each_mode(|session, from, width| {
        let numbers = numbers(from);
        let mut checks = Vec::new();
        for to in ELEMENTS {
            let (saturation, convert): (_, fn(_, _, _) -> _) =
                if to.kind == Kind::Float { ("", to_float) } else { ("_sat", to_integer) };
            let rounds = from.kind == Kind::Float || to.kind == Kind::Float;
            for mode in &["rte", "rtz", "rtp", "rtn"][..if rounds { 4 } else { 1 }] {
                checks.push(Check {
                    expression: format!("convert_{}#{saturation}_{mode}(a)", to.name),
                    result: to,
                    expected: to_bytes(to, numbers.iter().map(|&x| convert(x, to, mode))),
                });
            }
        }
        let exact = if from.kind == Kind::Float { to_float } else { to_integer };
        let values = to_bytes(from, numbers.iter().map(|&x| exact(x, from, "rte")));
        verify(session, from, &values.repeat(3), width.min(2), &checks);
    });
}
