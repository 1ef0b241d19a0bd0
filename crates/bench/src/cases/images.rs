//! Kernels that sample images.

use super::{clamped, window};
use crate::plan::{Plan, Tolerance, arguments, within};
use sorrel_client::cl;

pub fn image_blur(plan: &mut Plan) {
    let n = plan.extent(768, 2, 16);
    // Mid-range values keep the error of one level small beside them, and never look unwritten.
    let pixels = plan.random(4 * n * n, |random| random.u8(100..200));
    let (source, target) = (plan.input(&pixels), plan.output(pixels.len()));
    for image in [source, target] {
        plan.make_image(image, [cl::RGBA, cl::UNORM_INT8], n, n);
    }
    plan.launch(&[n, n], &[16, 16], arguments![source, target]);
    plan.expect_sample(target, within(0.01), |i| {
        let weighted = window(1).map(|(dx, dy)| {
            u32::from(pixels[4 * clamped(i / 4, n, dx, dy) + i % 4]) << (2 - dx.abs() - dy.abs())
        });
        ((weighted.sum::<u32>() + 8) / 16) as u8
    });
}

pub fn image_rotate(plan: &mut Plan) {
    let (n, (sine, cosine)) = (plan.extent(768, 2, 16), 0.4f32.sin_cos());
    let pixels = plan.floats(4 * n * n, 0.0, 1.0);
    let (source, target) = (plan.input(&pixels), plan.output(pixels.len()));
    for image in [source, target] {
        plan.make_image(image, [cl::RGBA, cl::FLOAT], n, n);
    }
    plan.launch(&[n, n], &[8, 8], arguments![source, target, sine, cosine]);
    // A GPU's texture unit keeps only eight bits of a weight.
    plan.expect_sample(target, Tolerance { error: 1e-2, outliers: 0.0 }, |i| {
        let centre = n as f32 / 2.0;
        let (dx, dy) = ((i / 4 % n) as f32 - centre, (i / 4 / n) as f32 - centre);
        let u = centre + dx * cosine - dy * sine - 0.5;
        let v = centre + dx * sine + dy * cosine - 0.5;
        let corners = [(0.0, 0.0), (1.0, 0.0), (0.0, 1.0), (1.0, 1.0)];
        let taps = corners.iter().map(|(right, down)| (u.floor() + right, v.floor() + down));
        taps.filter(|(x, y)| x.min(*y) >= 0.0 && x.max(*y) < n as f32)
            .map(|(x, y)| {
                let weight = (1.0 - (x - u).abs()) * (1.0 - (y - v).abs());
                weight * pixels[4 * (y as usize * n + x as usize) + i % 4]
            })
            .sum::<f32>()
    });
}
