//! Dense linear algebra.

use super::dot;
use crate::plan::{Plan, arguments, within};

/// A square product in which each work-item makes `work` by `work` elements.
fn matmul(plan: &mut Plan, usual: usize, work: usize, local: usize) {
    let n = plan.extent(usual, 3, 32);
    let (a, b) = (plan.floats(n * n, -1.0, 1.0), plan.floats(n * n, -1.0, 1.0));
    let (left, right, c) = (plan.input(&a), plan.input(&b), plan.output(n * n));
    plan.launch(&[n / work; 2], &[local; 2], arguments![n, n, n, left, right, c]);
    plan.expect_sample(c, within(1e-3), |i| {
        (0..n).map(|k| a[i / n * n + k] * b[k * n + i % n]).sum::<f32>()
    });
}

pub fn matmul_naive(plan: &mut Plan) {
    matmul(plan, 416, 1, 16);
}

pub fn matmul_tiled(plan: &mut Plan) {
    matmul(plan, 512, 1, 16);
}

pub fn matmul_blocked(plan: &mut Plan) {
    matmul(plan, 512, 4, 8);
}

fn matvec(plan: &mut Plan, by_rows: bool, local: usize) {
    let (rows, columns) = (plan.extent(3000, 2, 1), plan.extent(1500, 2, 1));
    let (a, x) = (plan.floats(rows * columns, -1.0, 1.0), plan.floats(columns, -1.0, 1.0));
    let (matrix, vector, y) = (plan.input(&a), plan.input(&x), plan.output(rows));
    plan.launch(&[rows], &[local], arguments![matrix, vector, y, rows, columns]);
    plan.expect(y, within(1e-3), |row| match by_rows {
        true => dot(&a[row * columns..], &x),
        false => a[row..].iter().step_by(rows).zip(&x).map(|(a, x)| a * x).sum(),
    });
}

pub fn matvec_rows(plan: &mut Plan) {
    matvec(plan, true, 64);
}

pub fn matvec_columns(plan: &mut Plan) {
    matvec(plan, false, 256);
}

pub fn gram_double(plan: &mut Plan) {
    let (n, m) = (plan.extent(500, 3, 1), plan.extent(300, 3, 1));
    let a = plan.doubles(n * m, -1.0, 1.0);
    let (input, c) = (plan.input(&a), plan.output(n * n));
    plan.launch(&[n, n], &[32, 8], arguments![input, c, 1.5f64, n, m]);
    plan.expect_sample(c, within(1e-11), |at| {
        let (i, j) = (at / n, at % n);
        if j > i { 0.0 } else { 1.5 * (0..m).map(|k| a[i * m + k] * a[j * m + k]).sum::<f64>() }
    });
}
