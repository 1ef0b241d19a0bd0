//! Seeded arguments: the edges of each type, and the places where an algorithm changes its path.

use crate::format::{Format, exact};
use fastrand::Rng;
use std::f64::consts::{FRAC_1_SQRT_2, FRAC_PI_2, LN_2};

#[derive(Clone, Copy, Debug)]
pub struct Arguments {
    pub x: f64,
    pub y: f64,
    pub z: f64,
    pub n: i32,
}

#[derive(Clone, Copy)]
pub enum Domain {
    /// Only `x` counts.
    One,
    /// Each pair of edges, and random values.
    Many,
    /// As `Many`, with many `y` for which x^y is neither zero nor infinite.
    Powers,
    /// As `Many`, with many `z` that nearly cancel x y.
    Cancelling,
    /// All three lie evenly in this interval.
    Between(f64, f64),
}

const RANDOM_COUNT: usize = 600;

fn edges(format: Format) -> Vec<f64> {
    let least = format.least_normal();
    let magnitudes =
        [0.0, least * format.epsilon(), least, 0.5, 1.0, 2.0, 3.0, format.largest(), f64::INFINITY];
    magnitudes.into_iter().flat_map(|a| [a, -a]).chain([f64::NAN]).collect()
}

fn thresholds(format: Format) -> Vec<f64> {
    let overflow = f64::from(format.max_exponent + 1);
    let underflow = f64::from(format.max_exponent + format.digits - 1);
    let plain = [0.25, 0.5, FRAC_1_SQRT_2, 1.0, 1.5, 2.5, 10.0, format.least_normal()];
    let powers = [17, 20, 44, 60, format.digits - 1, format.digits].map(|n| 2f64.powi(n));
    let exponents = [overflow, overflow + 1.0, underflow].into_iter().flat_map(|e| [e, e * LN_2]);
    // Floats and a double that lie unusually near a multiple of pi/2.
    let hard = [
        252.898_208_618_164_06,
        16_367_173.0 * 2f64.powi(72),
        6_381_956_970_095_103.0 * 2f64.powi(797),
    ];
    (plain.into_iter().chain(powers).chain(exponents).chain(hard))
        .map(|a| format.round(&exact(a)))
        .flat_map(|a| [format.next(a, 0.0), a, format.next(a, f64::INFINITY)])
        .flat_map(|a| [a, -a])
        .collect()
}

fn random(format: Format, rng: &mut Rng) -> f64 {
    let unit = rng.f64();
    let exponents = f64::from(format.max_exponent);
    let magnitude = match rng.u8(..9) {
        0 | 1 => (unit * (2.0 * exponents + f64::from(format.digits))
            - exponents
            - f64::from(format.digits)
            + 1.0)
            .exp2(),
        2 => unit * 2.0,
        3 => unit * 12.0,
        4 => unit * exponents,
        5 => 1.0 + (rng.f64() - 0.5) * (-unit * f64::from(format.digits)).exp2(),
        6 => FRAC_PI_2 * (unit * f64::from(format.digits - 4)).exp2().floor(),
        7 => (unit * 100.0).floor() / 2.0,
        _ => (unit * 40.0 - 20.0).exp2(),
    };
    if rng.bool() { magnitude } else { -magnitude }
}

pub fn arguments(format: Format, domain: Domain) -> Vec<Arguments> {
    let rng = &mut Rng::with_seed(0x5eed);
    let edges = edges(format);
    let counts =
        [0, 1, -1, 2, -2, 3, -3, 4, 7, 8, 127, -149, 1023, -1074, 1 << 30, i32::MAX, i32::MIN];
    let mut list = Vec::new();
    match domain {
        Domain::Between(..) => {}
        Domain::One => {
            let values = edges.iter().copied().chain(thresholds(format));
            list.extend(values.map(|x| Arguments { x, y: 0.0, z: 0.0, n: 0 }));
        }
        _ => {
            for &x in &edges {
                for (&y, &n) in edges.iter().zip(counts.iter().cycle()) {
                    list.push(Arguments { x, y, z: edges[rng.usize(..edges.len())], n });
                }
            }
            // Normal numbers whose differences are denormal.
            for multiple in 1..20 {
                let y = format.round(&exact(format.least_normal() * (1.0 + rng.f64())));
                let product = format.round(&exact(y * f64::from(multiple)));
                list.push(Arguments { x: format.next(product, 0.0), y, z: y, n: multiple });
            }
        }
    }
    for _ in 0..RANDOM_COUNT {
        let [x, mut y, mut z] = [(); 3].map(|()| {
            format.round(&exact(match domain {
                Domain::Between(low, high) => low + (high - low) * rng.f64(),
                _ => random(format, rng),
            }))
        });
        let mut n = rng.i32(..) >> rng.u8(..32);
        match domain {
            Domain::Powers if rng.bool() => {
                y = (rng.f64() * 2.0 - 1.0) * f64::from(format.max_exponent) / x.abs().log2();
                n = y as i32;
            }
            Domain::Cancelling if rng.bool() => {
                z = -x * y * 2f64.powi(rng.i32(-1..=1) * rng.i32(0..60))
            }
            _ => {}
        }
        list.push(Arguments { x, y: format.round(&exact(y)), z: format.round(&exact(z)), n });
    }
    list
}
