//! Cooperative matrices on the tensor cores, against sums that the host makes.

mod assembler;
mod modules;

use crate::gpu;
use assembler::assemble;
use modules::{Product, SATURATING, SIGNED_A, SIGNED_B, STRIDE};
use sorrel_tests::{Range, Session, cl, device_info, scratch_folder};
use std::process::Command;

const WORDS: usize = 32 * STRIDE;

/// `None` on a GPU that is too old for matrices.
fn with_tensor_cores() -> Option<Session> {
    Some(gpu()).filter(|_| device_info::<u32>(cl::CL_DEVICE_COMPUTE_CAPABILITY_MAJOR_NV) >= 8)
}

/// Runs one sub-group, and gives what the four buffers then hold.
fn run(session: &Session, module: &str, contents: [Vec<u8>; 4]) -> [Vec<u8>; 4] {
    let kernel = session.program_from_il(&assemble(module)).unwrap().build("").kernel("test");
    let [a, b, c, d] = contents.map(|bytes| session.buffer(&bytes));
    session.run(&kernel, Range::new(&[32], &[32]), &[&a, &b, &c, &d]);
    [a, b, c, d].map(|buffer| session.read(&buffer))
}

/// A whole number that the type holds exactly.
fn encode(ty: &str, number: i64) -> Vec<u8> {
    let single = (number as f32).to_bits();
    match ty {
        "i8" => vec![number as u8],
        "i32" => (number as u32).to_le_bytes().into(),
        "f32" => single.to_le_bytes().into(),
        _ => {
            let magnitude = ((single & 0x7fff_ffff) >> 13).saturating_sub(112 << 10);
            ((single >> 16 & 0x8000 | magnitude) as u16).to_le_bytes().into()
        }
    }
}

fn table(rows: usize, columns: usize, mut at: impl FnMut(usize, usize) -> i64) -> Vec<Vec<i64>> {
    (0..rows).map(|row| (0..columns).map(|column| at(row, column)).collect()).collect()
}

/// A buffer that holds the matrix, and a filler in the gaps.
fn laid_out(matrix: &[Vec<i64>], ty: &str, layout: usize) -> Vec<u8> {
    let mut bytes = vec![0x55; 4 * WORDS];
    for (row, numbers) in matrix.iter().enumerate() {
        for (column, &number) in numbers.iter().enumerate() {
            let (line, place) = if layout == 0 { (row, column) } else { (column, row) };
            let element = encode(ty, number);
            let start = 4 * STRIDE * line + element.len() * place;
            bytes[start..][..element.len()].copy_from_slice(&element);
        }
    }
    bytes
}

pub fn each_product_of_matrices_is_exact() {
    let Some(session) = with_tensor_cores() else { return };
    let mut random = fastrand::Rng::with_seed(1);
    for product in modules::products() {
        let Product { factor, sum, depth, columns, flags, layouts } = product;
        let range = |signed| match factor {
            "f16" => -7..8,
            _ if flags & signed != 0 => -128..128,
            _ => 0..256,
        };
        let a = table(16, depth, |_, _| random.i64(range(SIGNED_A)));
        let b = table(depth, columns, |_, _| random.i64(range(SIGNED_B)));
        // Some sums of integers overflow.
        let (lowest, highest) = (i64::from(i32::MIN), i64::from(i32::MAX));
        let bases = if sum == "i32" { [0, lowest + 99, highest - 99] } else { [0; 3] };
        let c = table(16, columns, |_, _| bases[random.usize(..3)] + random.i64(-99..100));
        let d = table(16, columns, |i, j| {
            let exact = (0..depth).map(|k| a[i][k] * b[k][j]).sum::<i64>() + c[i][j];
            if flags & SATURATING != 0 { exact.clamp(lowest, highest) } else { exact }
        });
        let contents = [
            laid_out(&a, factor, layouts[0]),
            laid_out(&b, factor, layouts[1]),
            laid_out(&c, sum, layouts[2]),
            laid_out(&[], sum, 0),
        ];
        let [.., result] = run(&session, &product.module(""), contents);
        assert!(result == laid_out(&d, sum, layouts[3]), "{product:?}");
    }
}

pub fn matrices_are_moved_and_changed_element_by_element() {
    let Some(session) = with_tensor_cores() else { return };
    let a = table(16, 16, |row, column| 100 * row as i64 - column as i64);
    let contents = [&a[..], &[], &[], &[]].map(|matrix| laid_out(matrix, "i32", 0));
    let [_, b, _, d] = run(&session, &modules::element_wise(), contents);
    assert_eq!(b, laid_out(&table(16, 16, |_, column| a[0][column]), "i32", 0));
    assert_eq!(d, laid_out(&table(16, 16, |i, j| 3 * (a[j][i] + 2) - 8), "f32", 0));
}

pub fn the_matrix_example_is_right() {
    let Some(_) = with_tensor_cores() else { return };
    let folder = scratch_folder();
    std::fs::write(folder.path().join("matrix.spv"), assemble(modules::EXAMPLE)).unwrap();
    let source = include_str!("../../../../../examples/c/matrix.c");
    std::fs::write(folder.path().join("matrix.c"), source).unwrap();
    let script = "cc -Wall -Werror matrix.c -o matrix -lOpenCL && ./matrix";
    let output = Command::new("sh").args(["-c", script]).current_dir(&folder).output().unwrap();
    assert!(output.stdout.starts_with(b"0 of 2048 rows are wrong, at "), "{output:?}");
}
