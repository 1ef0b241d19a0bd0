//! Kernels whose neighbouring work-items take different paths.

use super::dot;
use crate::plan::{EXACT, Plan, Tolerance, arguments};
use std::array::from_fn;

pub fn mandelbrot(plan: &mut Plan) {
    let (n, limit) = (plan.extent(512, 2, 16), 256);
    let (left, top, step) = (-2.0f32, -1.25f32, 2.5 / n as f32);
    let counts = plan.output(n * n);
    plan.launch(&[n, n], &[16, 16], arguments![counts, n, left, top, step, limit]);
    plan.expect_sample(counts, Tolerance { error: 0.0, outliers: 0.01 }, |i| {
        let (re, im) = (left + (i % n) as f32 * step, top + (i / n) as f32 * step);
        let next = |&(x, y): &(f32, f32)| Some((x * x - y * y + re, 2.0 * x * y + im));
        let orbit = std::iter::successors(Some((0.0, 0.0)), next).take(limit as usize);
        orbit.take_while(|(x, y)| x * x + y * y <= 4.0).count() as i32
    });
}

pub fn collatz(plan: &mut Plan) {
    let n = plan.count(100_000);
    let steps = plan.output(n);
    plan.launch(&[n], &[64], arguments![steps]);
    plan.expect_sample(steps, EXACT, |i| {
        let next = |&n: &u64| Some(if n % 2 == 0 { n / 2 } else { 3 * n + 1 });
        std::iter::successors(Some(i as u64 + 1), next).take_while(|&n| n != 1).count() as u32
    });
}

fn normalised(v: [f32; 3]) -> [f32; 3] {
    v.map(|c| c / dot(&v, &v).sqrt())
}

fn hit(origin: [f32; 3], direction: [f32; 3], sphere: &[f32]) -> Option<f32> {
    let to_centre: [f32; 3] = from_fn(|c| sphere[c] - origin[c]);
    let b = dot(&to_centre, &direction);
    let t = b - (b * b - dot(&to_centre, &to_centre) + sphere[3] * sphere[3]).sqrt();
    (t > 0.01).then_some(t)
}

pub fn ray_spheres(plan: &mut Plan) {
    const LIGHT: [f32; 3] = [0.0, 0.6, -0.8];
    let (n, count) = (plan.extent(512, 2, 16), 32usize);
    let spheres = plan.random(count, |random| {
        [(-4.0, 8.0), (-4.0, 8.0), (8.0, 6.0), (0.4, 0.8)]
            .map(|(low, span)| low + span * random.f32())
    });
    let (image, scene) = (plan.output(n * n), plan.input(spheres.as_flattened()));
    plan.launch(&[n * n], &[64], arguments![image, scene, count, n]);
    plan.expect_sample(image, Tolerance { error: 1e-2, outliers: 0.005 }, |i| {
        let along = |pixel: usize| pixel as f32 / n as f32 - 0.5;
        let ray = normalised([along(i % n), along(i / n), 1.0]);
        let hits = (0..count).filter_map(|s| Some((hit([0.0; 3], ray, &spheres[s])?, s)));
        let Some((t, nearest)) = hits.min_by(|a, b| a.0.total_cmp(&b.0)) else { return 0.0 };
        let point = ray.map(|c| c * t);
        let shaded = (0..count).any(|s| s != nearest && hit(point, LIGHT, &spheres[s]).is_some());
        let normal = normalised(from_fn(|c| point[c] - spheres[nearest][c]));
        if shaded { 0.1 } else { 0.1 + dot(&normal, &LIGHT).max(0.0) }
    });
}
