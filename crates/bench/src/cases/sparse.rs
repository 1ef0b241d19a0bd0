//! Kernels whose addresses come from their data.

use crate::plan::{EXACT, Plan, arguments, within};
use std::ops::Range;

/// A matrix or graph in compressed rows, whose entries lie within `reach` after the diagonal.
struct Rows {
    starts: Vec<u32>,
    columns: Vec<u32>,
}

impl Rows {
    fn random(plan: &mut Plan, rows: usize, lengths: Range<usize>, reach: usize) -> Self {
        let (mut starts, mut columns) = (vec![0], Vec::new());
        for (row, length) in
            plan.random(rows, |random| random.usize(lengths.clone())).into_iter().enumerate()
        {
            columns.extend(
                plan.random(length, |random| ((row + random.usize(..reach)) % rows) as u32),
            );
            starts.push(columns.len() as u32);
        }
        Self { starts, columns }
    }

    fn row(&self, row: usize) -> impl Iterator<Item = (usize, usize)> {
        let entries = self.starts[row] as usize..self.starts[row + 1] as usize;
        entries.map(|entry| (entry, self.columns[entry] as usize))
    }
}

pub fn spmv_csr(plan: &mut Plan) {
    let rows = plan.extent(150_000, 1, 1);
    let matrix = Rows::random(plan, rows, 4..30, 5000);
    let (value, x) = (plan.floats(matrix.columns.len(), -1.0, 1.0), plan.floats(rows, -1.0, 1.0));
    let (starts, columns) = (plan.input(&matrix.starts), plan.input(&matrix.columns));
    let (values, xs, y) = (plan.input(&value), plan.input(&x), plan.output(rows));
    plan.launch(&[rows], &[128], arguments![rows, starts, columns, values, xs, y]);
    plan.expect(y, within(1e-5), |row| {
        matrix.row(row).map(|(entry, column)| value[entry] * x[column]).sum::<f32>()
    });
}

pub fn bfs_step(plan: &mut Plan) {
    let vertices = plan.extent(200_000, 1, 1);
    let graph = Rows::random(plan, vertices, 2..12, vertices);
    let mut level = vec![-1i32; vertices];
    level[0] = 0;
    let (starts, edges) = (plan.input(&graph.starts), plan.input(&graph.columns));
    let (levels, changed) = (plan.updated(&level), plan.updated(&[0i32]));
    let (mut frontier, mut current) = (vec![0], 0);
    while !frontier.is_empty() {
        plan.launch(
            &[vertices],
            &[256],
            arguments![starts, edges, levels, changed, current, vertices],
        );
        current += 1;
        for (_, next) in std::mem::take(&mut frontier).into_iter().flat_map(|v| graph.row(v)) {
            if level[next] < 0 {
                level[next] = current;
                frontier.push(next);
            }
        }
    }
    plan.expect(levels, EXACT, |vertex| level[vertex]);
    plan.expect(changed, EXACT, |_| 1);
}

pub fn binary_search(plan: &mut Plan) {
    let (size, n) = (50_000usize, plan.count(1 << 18));
    let mut table = plan.random(size, |random| random.u32(..));
    table.sort_unstable();
    let key = plan.random(n, |random| random.u32(..));
    let (tables, keys, places) = (plan.input(&table), plan.input(&key), plan.output(n));
    plan.launch(&[n], &[], arguments![tables, size, keys, places]);
    plan.expect(places, EXACT, |i| table.partition_point(|&entry| entry < key[i]) as u32);
}
