//! Kernels that touch each element about once.

use crate::plan::{EXACT, Plan, arguments, within};
use half::f16;

pub fn saxpy(plan: &mut Plan) {
    let n = plan.extent(4_000_003, 1, 1);
    let (x, y) = (plan.floats(n, -1.0, 1.0), plan.floats(n, -1.0, 1.0));
    let (xs, ys) = (plan.input(&x), plan.updated(&y));
    plan.launch(&[n], &[256], arguments![n, 2.5f32, xs, ys]);
    plan.expect(ys, within(1e-6), |i| 2.5 * x[i] + y[i]);
}

pub fn triad_double(plan: &mut Plan) {
    let n = plan.count(1 << 21);
    let (b, c) = (plan.doubles(n, -1.0, 1.0), plan.doubles(n, -1.0, 1.0));
    let (a, bs, cs) = (plan.output(n), plan.input(&b), plan.input(&c));
    plan.launch(&[n], &[], arguments![a, bs, cs, 0.4f64]);
    plan.expect(a, within(1e-14), |i| b[i] + 0.4 * c[i]);
}

pub fn grid_stride(plan: &mut Plan) {
    let n = plan.extent(3_000_000, 1, 1);
    let x = plan.floats(n, -1.0, 1.0);
    let (input, output) = (plan.input(&x), plan.output(n));
    plan.launch(&[plan.count(120 * 256)], &[256], arguments![input, output, 0.125f32, n]);
    plan.expect(output, EXACT, |i| x[i].max(0.125 * x[i]));
}

pub fn blend_float4(plan: &mut Plan) {
    let n = plan.count(1 << 20);
    let (top, bottom) = (plan.floats(4 * n, 0.0, 1.0), plan.floats(4 * n, 0.0, 1.0));
    let (tops, bottoms, result) = (plan.input(&top), plan.input(&bottom), plan.output(4 * n));
    plan.launch(&[n], &[64], arguments![tops, bottoms, result]);
    plan.expect(result, within(1e-5), |i| {
        let (alpha, over) = (top[i | 3], if i % 4 == 3 { 1.0 } else { top[i] });
        bottom[i] + (over - bottom[i]) * alpha
    });
}

pub fn rgb_to_gray(plan: &mut Plan) {
    let (width, height) = (plan.extent(3840, 2, 1), plan.extent(2160, 2, 1));
    let rgb = plan.bytes(3 * width * height);
    let (input, gray) = (plan.input(&rgb), plan.output(width * height));
    plan.launch(&[width, height], &[16, 16], arguments![input, gray, width, height]);
    plan.expect(gray, EXACT, |i| {
        let channel = |c: usize| u32::from(rgb[3 * i + c]);
        ((77 * channel(0) + 150 * channel(1) + 29 * channel(2) + 128) >> 8) as u8
    });
}

pub fn transpose(plan: &mut Plan) {
    let (width, height) = (plan.extent(2000, 2, 1), plan.extent(1500, 2, 1));
    let matrix = plan.floats(width * height, -1.0, 1.0);
    let (input, output) = (plan.input(&matrix), plan.output(width * height));
    plan.launch(&[width, height], &[16, 16], arguments![output, input, width, height]);
    plan.expect(output, EXACT, |i| matrix[i % height * width + i / height]);
}

pub fn max_pool(plan: &mut Plan) {
    let (planes, from, to) = (plan.extent(256, 1, 1), 112usize, 56usize);
    let (source, total) = (plan.floats(planes * from * from, -1.0, 1.0), planes * to * to);
    let (input, output) = (plan.input(&source), plan.output(total));
    plan.launch(&[total], &[128], arguments![total, input, from, from, to, to, output]);
    plan.expect(output, EXACT, |i| {
        let corner = i / to * 2 * from + i % to * 2;
        [0, 1, from, from + 1].iter().map(|d| source[corner + d]).fold(f32::MIN, f32::max)
    });
}

pub fn half_storage(plan: &mut Plan) {
    let n = plan.count(1 << 21);
    let x = plan.halves(n, -4.0, 4.0);
    let (input, output) = (plan.input(&x), plan.output(n));
    plan.launch(&[n], &[256], arguments![input, output, n]);
    plan.expect_sample(output, within(2e-3), |i| {
        let x = x[i].to_f32();
        f16::from_f32(0.5 * x * (1.0 + (0.797_884_6 * (x + 0.044_715 * x * x * x)).tanh()))
    });
}

pub fn half_arithmetic(plan: &mut Plan) {
    let (width, channels) = (4096usize, plan.extent(256, 1, 1));
    let x = plan.halves(4 * width * channels, -1.0, 1.0);
    let (scale, bias) = (plan.halves(channels, 0.5, 1.5), plan.halves(channels, -0.5, 0.5));
    let (input, scales, biases) = (plan.input(&x), plan.input(&scale), plan.input(&bias));
    let output = plan.output(x.len());
    plan.launch(&[width, channels], &[], arguments![input, scales, biases, output, width]);
    plan.expect_sample(output, within(3e-3), |i| {
        let channel = i / (4 * width);
        (x[i] * scale[channel] + bias[channel]).max(f16::ZERO)
    });
}
