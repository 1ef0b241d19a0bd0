//! Hashes and big or modular arithmetic.

use crate::plan::{EXACT, Plan, arguments};

/// The first 32 bits of the fractions of a root of the first primes: SHA-256's constants.
fn prime_roots(count: usize, root: fn(f64) -> f64) -> Vec<u32> {
    let primes = (2u32..).filter(|&n| (2..n).all(|d| n % d != 0)).take(count);
    primes.map(|prime| (root(prime.into()).fract() * 2f64.powi(32)) as u32).collect()
}

fn compress(constants: &[u32], initial: &[u32], mut w: Vec<u32>) -> [u32; 8] {
    let mix = |x: u32, a, b| x.rotate_right(a) ^ x.rotate_right(b);
    let sum = |terms: &[u32]| terms.iter().fold(0u32, |sum, &term| sum.wrapping_add(term));
    for i in 16..64 {
        let (x, y) = (w[i - 15], w[i - 2]);
        w.push(sum(&[w[i - 16], mix(x, 7, 18) ^ (x >> 3), w[i - 7], mix(y, 17, 19) ^ (y >> 10)]));
    }
    let mut state: [u32; 8] = std::array::from_fn(|i| initial[i]);
    for (&constant, &word) in constants.iter().zip(&w) {
        let [a, b, c, d, e, f, g, h] = state;
        let t1 = sum(&[h, mix(e, 6, 11) ^ e.rotate_right(25), (e & f) ^ (!e & g), constant, word]);
        let t2 = sum(&[mix(a, 2, 13) ^ a.rotate_right(22), (a & b) ^ (a & c) ^ (b & c)]);
        state = [sum(&[t1, t2]), a, b, c, sum(&[d, t1]), e, f, g];
    }
    std::array::from_fn(|i| sum(&[state[i], initial[i]]))
}

pub fn sha256(plan: &mut Plan) {
    let n = plan.count(1 << 17);
    let (constants, initial) = (prime_roots(64, f64::cbrt), prime_roots(8, f64::sqrt));
    let block = plan.random(16, |random| random.u32(..));
    let [k, start, words] = [&constants, &initial, &block].map(|values| plan.input(values));
    let digests = plan.output(8 * n);
    plan.launch(&[n], &[64], arguments![k, start, words, digests]);
    plan.expect_sample(digests, EXACT, |i| {
        compress(&constants, &initial, [&[(i / 8) as u32], &block[1..]].concat())[i % 8]
    });
}

pub fn crc32(plan: &mut Plan) {
    let (n, length) = (plan.count(32_768), 200usize);
    let shift = |crc: u32, _| (crc >> 1) ^ ((crc & 1) * 0xEDB8_8320);
    let table: Vec<u32> = (0..256).map(|byte| (0..8).fold(byte, shift)).collect();
    let bytes = plan.bytes(n * length);
    let (records, tables, sums) = (plan.input(&bytes), plan.input(&table), plan.output(n));
    plan.launch(&[n], &[256], arguments![records, length, tables, sums]);
    plan.expect_sample(sums, EXACT, |i| {
        let record = bytes[i * length..][..length].iter();
        !record.fold(!0u32, |crc, &byte| (0..8).fold(crc ^ u32::from(byte), shift))
    });
}

/// A number congruent to the product modulo 2^256 - 189, folded as the kernel folds it.
fn multiply(a: [u32; 8], b: [u32; 8]) -> [u32; 8] {
    let mut columns = [0u128; 16];
    for (i, j) in (0..64).map(|n| (n / 8, n % 8)) {
        columns[i + j] += u128::from(a[i]) * u128::from(b[j]);
    }
    let propagate_carries = |columns: &mut [u128]| {
        columns.iter_mut().fold(0, |carry, column| {
            let sum = *column + carry;
            *column = sum & 0xFFFF_FFFF;
            sum >> 32
        })
    };
    propagate_carries(&mut columns);
    let mut low: [u128; 8] = std::array::from_fn(|i| columns[i] + 189 * columns[i + 8]);
    low[0] += 189 * propagate_carries(&mut low);
    propagate_carries(&mut low);
    low.map(|limb| limb as u32)
}

pub fn big_multiply(plan: &mut Plan) {
    let (n, rounds) = (plan.count(16_384), 16);
    let base = plan.random(n, |random| [(); 8].map(|()| random.u32(..)));
    let (bases, powers) = (plan.input(base.as_flattened()), plan.output(8 * n));
    plan.launch(&[n], &[128], arguments![bases, powers, rounds]);
    plan.expect_sample(powers, EXACT, |i| {
        (0..rounds).fold(base[i / 8], |x, _| multiply(x, base[i / 8]))[i % 8]
    });
}

pub fn modular_power(plan: &mut Plan) {
    let (n, modulus) = (plan.count(1 << 16), 998_244_353u32);
    let base = plan.random(n, |random| random.u32(..));
    let (bases, inverses) = (plan.input(&base), plan.output(n));
    plan.launch(&[n], &[256], arguments![bases, inverses, modulus - 2, modulus]);
    plan.expect_sample(inverses, EXACT, |i| {
        let times = |a: u64, b: u64| a * b % u64::from(modulus);
        let power = (0..32).rev().fold(1, |x, bit| {
            times(times(x, x), if (modulus - 2) >> bit & 1 == 1 { base[i].into() } else { 1 })
        });
        power as u32
    });
}
