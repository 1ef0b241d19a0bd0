//! The benchmark's kernels. Each is a file in `kernels/`, and a function here of the same name that
//! lays out its data and launches and computes its results on the host.

mod atomics;
mod cooperative;
mod divergent;
mod images;
mod integers;
mod linear;
mod particles;
mod sparse;
mod stencils;
mod streaming;
mod transcendental;

use crate::plan::Plan;

/// What a device must have for a case to run.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Needs {
    Nothing,
    Double,
    Half,
    Images,
    SubGroups,
}

pub struct Case {
    pub name: &'static str,
    pub group: &'static str,
    pub source: &'static str,
    pub needs: Needs,
    pub plan: fn(&mut Plan),
}

macro_rules! cases {
    (@needs) => { Needs::Nothing };
    (@needs $needs:ident) => { Needs::$needs };
    ($($group:ident: $($name:ident $(($needs:ident))?),*;)*) => {
        &[$($(Case {
            name: stringify!($name),
            group: stringify!($group),
            source: include_str!(concat!("../../kernels/", stringify!($name), ".cl")),
            needs: cases!(@needs $($needs)?),
            plan: $group::$name,
        },)*)*]
    };
}

pub const CASES: &[Case] = cases! {
    streaming: saxpy, triad_double(Double), grid_stride, blend_float4, rgb_to_gray, transpose,
        max_pool, half_storage, half_arithmetic(Half);
    stencils: jacobi2d, stencil3d, heat_tiled, convolution, sobel, median_filter, cheapest_path;
    linear: matmul_naive, matmul_tiled, matmul_blocked, matvec_rows, matvec_columns,
        gram_double(Double);
    cooperative: reduce_tree, dot_product, scan_doubling, scan_sweeps, sort_local, sort_global,
        fft_local, softmax, sub_group_sum(SubGroups);
    atomics: histogram_local, histogram_global, count_matches;
    particles: nbody, particles, neighbour_forces, kmeans;
    transcendental: black_scholes, fourier_sum, haversine_double(Double), monte_carlo;
    divergent: mandelbrot, collatz, ray_spheres;
    sparse: spmv_csr, bfs_step, binary_search;
    integers: sha256, crc32, big_multiply, modular_power;
    images: image_blur(Images), image_rotate(Images);
};

/// The index of the pixel at an offset from pixel `i` of a square, clamped to its edges.
fn clamped(i: usize, side: usize, dx: isize, dy: isize) -> usize {
    let moved = |at: usize, by| at.saturating_add_signed(by).min(side - 1);
    moved(i / side, dy) * side + moved(i % side, dx)
}

/// The offsets of a square window, row by row.
fn window(radius: isize) -> impl Iterator<Item = (isize, isize)> {
    (-radius..=radius).flat_map(move |dy| (-radius..=radius).map(move |dx| (dx, dy)))
}

fn dot(a: &[f32], b: &[f32]) -> f32 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}
