//! Kernels that spend their time in the math library.

use crate::plan::{Plan, arguments, within};
use std::f64::consts::TAU;

fn normal_cdf(x: f64) -> f64 {
    let t = 1.0 / (1.0 + 0.231_641_9 * x.abs());
    let terms = [1.330_274_429, -1.821_255_978, 1.781_477_937, -0.356_563_782, 0.319_381_53];
    let series = terms.iter().fold(0.0, |sum, term| (sum + term) * t);
    let tail = (-0.5 * x * x).exp() / TAU.sqrt() * series;
    if x > 0.0 { 1.0 - tail } else { tail }
}

pub fn black_scholes(plan: &mut Plan) {
    let (n, rate, sigma) = (plan.count(1 << 20), 0.02, 0.3);
    let terms =
        [(5.0, 30.0), (1.0, 100.0), (0.25, 10.0)].map(|(low, high)| plan.floats(n, low, high));
    let [spots, strikes, years] = terms.each_ref().map(|values| plan.input(values));
    let (call, put) = (plan.output(n), plan.output(n));
    plan.launch(
        &[n],
        &[128],
        arguments![call, put, spots, strikes, years, rate as f32, sigma as f32],
    );
    let price = |i: usize, side: f64| {
        let [spot, strike, years] = terms.each_ref().map(|values| f64::from(values[i]));
        let spread = sigma * years.sqrt();
        let d1 = ((spot / strike).ln() + (rate + 0.5 * sigma * sigma) * years) / spread;
        let discounted = strike * (-rate * years).exp();
        side * (spot * normal_cdf(side * d1) - discounted * normal_cdf(side * (d1 - spread)))
    };
    plan.expect_sample(call, within(1e-4), |i| price(i, 1.0) as f32);
    plan.expect_sample(put, within(1e-4), |i| price(i, -1.0) as f32);
}

pub fn fourier_sum(plan: &mut Plan) {
    let (voxels, samples) = (plan.count(16_384), 128usize);
    let k = plan.floats(4 * samples, -1.0, 1.0);
    let place = [(); 3].map(|()| plan.floats(voxels, -4.0, 4.0));
    let [x, y, z] = place.each_ref().map(|values| plan.input(values));
    let (table, re, im) = (plan.input(&k), plan.output(voxels), plan.output(voxels));
    plan.launch(&[voxels], &[256], arguments![samples, table, x, y, z, re, im]);
    let sum = |voxel: usize, wave: fn(f32) -> f32| {
        let at = place.each_ref().map(|values| values[voxel]);
        k.chunks(4).map(|k| k[3] * wave(TAU as f32 * super::dot(&at, k))).sum::<f32>()
    };
    plan.expect_sample(re, within(1e-3), |voxel| sum(voxel, f32::cos));
    plan.expect_sample(im, within(1e-3), |voxel| sum(voxel, f32::sin));
}

pub fn haversine_double(plan: &mut Plan) {
    let (n, latitude, longitude) = (plan.extent(250_000, 1, 1), 51.5f64, -0.1f64);
    let places = plan.doubles(2 * n, -85.0, 85.0);
    let (input, km) = (plan.input(&places), plan.output(n));
    plan.launch(&[n], &[64], arguments![input, km, n, latitude, longitude]);
    plan.expect_sample(km, within(1e-10), |i| {
        let haversine = |degrees: f64| (degrees.to_radians() / 2.0).sin().powi(2);
        let across = latitude.to_radians().cos() * places[2 * i].to_radians().cos();
        let a =
            haversine(places[2 * i] - latitude) + across * haversine(places[2 * i + 1] - longitude);
        2.0 * 6371.0 * a.sqrt().asin()
    });
}

pub fn monte_carlo(plan: &mut Plan) {
    let (paths, steps, drift, volatility) = (plan.count(16_384), 64, 0.001f32, 0.02f32);
    let seed = plan.random(paths, |random| random.u32(1..));
    let (seeds, average) = (plan.input(&seed), plan.output(paths));
    plan.launch(&[paths], &[], arguments![seeds, average, steps, drift, volatility]);
    plan.expect_sample(average, within(1e-4), |path| {
        let mut state = seed[path];
        let mut uniform = || {
            state ^= state << 13;
            state ^= state >> 17;
            state ^= state << 5;
            f64::from((state >> 8) + 1) / 16_777_216.0
        };
        let (mut price, mut total) = (1.0, 0.0);
        for _ in 0..steps {
            let gauss = (-2.0 * uniform().ln()).sqrt() * (TAU * uniform()).cos();
            price *= (f64::from(drift) + f64::from(volatility) * gauss).exp();
            total += price;
        }
        (total / f64::from(steps)) as f32
    });
}
