//! Kernels over points in space.

use super::dot;
use crate::plan::{EXACT, Plan, Tolerance, Value, arguments, within};
use std::array::from_fn;

/// The vector from one `float4` of `points` to another.
fn between(points: &[f32], from: usize, to: usize) -> [f32; 4] {
    from_fn(|c| if c < 3 { points[4 * to + c] - points[4 * from + c] } else { 0.0 })
}

pub fn nbody(plan: &mut Plan) {
    let n = plan.extent(3072, 2, 256);
    let bodies = plan.floats(4 * n, 0.0, 10.0);
    let (input, acceleration) = (plan.input(&bodies), plan.output(4 * n));
    let cached = Value::Local(16 * 256);
    plan.launch(&[n], &[256], arguments![input, acceleration, n, 0.1f32, cached]);
    plan.expect_sample(acceleration, within(5e-3), |i| {
        let pull = |other| {
            let d = between(&bodies, i / 4, other);
            let square = dot(&d, &d) + 0.1;
            bodies[4 * other + 3] * d[i % 4] / (square * square.sqrt())
        };
        (0..n).map(pull).sum::<f32>()
    });
}

pub fn particles(plan: &mut Plan) {
    let (n, gravity, dt, steps) = (plan.count(1 << 17), [0.0, -9.8f32, 0.0, 0.0], 0.02f32, 16);
    let (position, velocity) = (plan.floats(4 * n, 0.0, 2.0), plan.floats(4 * n, -3.0, 3.0));
    let (positions, velocities) = (plan.updated(&position), plan.updated(&velocity));
    plan.launch(&[n], &[128], arguments![positions, velocities, gravity, dt, steps]);
    let simulate = |particle: usize| {
        let mut p: [f32; 4] = from_fn(|c| position[4 * particle + c]);
        let mut v: [f32; 4] = from_fn(|c| velocity[4 * particle + c]);
        for _ in 0..steps {
            let speed = dot(&v, &v).sqrt();
            v = from_fn(|c| v[c] + (gravity[c] - 0.1 * speed * v[c]) * dt);
            p = from_fn(|c| p[c] + v[c] * dt);
            if p[1] < 0.0 {
                (p[1], v[1]) = (-p[1], v[1] * -0.8);
            }
        }
        (p, v)
    };
    let tolerance = Tolerance { error: 1e-4, outliers: 0.002 };
    plan.expect_sample(positions, tolerance, |i| simulate(i / 4).0[i % 4]);
    plan.expect_sample(velocities, tolerance, |i| simulate(i / 4).1[i % 4]);
}

pub fn neighbour_forces(plan: &mut Plan) {
    let (atoms, neighbours, cutoff) = (plan.count(24_576), 96usize, 16f32);
    let position = plan.floats(4 * atoms, 0.0, 5.0);
    let offsets = plan.random(atoms * neighbours, |random| random.usize(1..1000));
    let list: Vec<u32> =
        offsets.iter().enumerate().map(|(i, by)| ((i + by) % atoms) as u32).collect();
    let (force, positions, lists) =
        (plan.output(4 * atoms), plan.input(&position), plan.input(&list));
    plan.launch(&[atoms], &[128], arguments![force, positions, neighbours, lists, cutoff, atoms]);
    plan.expect_sample(force, within(1e-3), |i| {
        let push = |&other: &u32| {
            let d = between(&position, other as usize, i / 4);
            let inverse = (dot(&d, &d) + 1.0).recip();
            let magnitude = inverse.powi(4) * (1.5 * inverse.powi(3) - 2.0);
            if dot(&d, &d) < cutoff { d[i % 4] * magnitude } else { 0.0 }
        };
        list[i / 4..].iter().step_by(atoms).map(push).sum::<f32>()
    });
}

pub fn kmeans(plan: &mut Plan) {
    let (points, clusters, dimensions) = (plan.extent(100_000, 1, 1), 16usize, 20usize);
    // Whole numbers make the distances exact, so that ties fall the same way everywhere.
    let feature = plan.random(points * dimensions, |random| f32::from(random.u8(..)));
    let centre = plan.random(clusters * dimensions, |random| f32::from(random.u8(..)));
    let (features, centres, nearest) =
        (plan.input(&feature), plan.input(&centre), plan.output(points));
    plan.launch(
        &[points],
        &[256],
        arguments![features, centres, nearest, points, clusters, dimensions],
    );
    plan.expect_sample(nearest, EXACT, |point| {
        let distance = |cluster: &usize| {
            let along = |d| feature[d * points + point] - centre[cluster * dimensions + d];
            (0..dimensions).map(|d| along(d) * along(d)).sum::<f32>() as u32
        };
        (0..clusters).min_by_key(distance).unwrap_or_default() as i32
    });
}
