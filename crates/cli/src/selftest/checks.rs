//! The list of checks, and those whose results are exact.

use super::accuracy;
use super::rig::{Rig, compare, random};
use anyhow::{Result, ensure};
use sorrel_client::{Argument, Device, Query, cl};
use std::time::{Duration, Instant};

pub struct Check {
    pub name: &'static str,
    /// An extension, or nothing.
    pub needs: &'static str,
    /// Gives what is worth reporting of a check that has passed.
    run: fn(&Rig) -> Result<String>,
}

const fn check(name: &'static str, needs: &'static str, run: fn(&Rig) -> Result<String>) -> Check {
    Check { name, needs, run }
}

pub const CHECKS: [Check; 14] = [
    check("transfers", "", transfers),
    check("work-items", "", work_items),
    check("integers", "", integers),
    check("bytes", "", bytes),
    check("barriers", "", barriers),
    check("atomics", "", atomics),
    check("pointers", "", pointers),
    check("order", "", order),
    check("sub-groups", "cl_khr_subgroup_ballot", sub_groups),
    check("images", "cl_khr_image2d_from_buffer", images),
    check("half", "", accuracy::half),
    check("float", "", accuracy::single),
    check("double", "cl_khr_fp64", accuracy::double),
    check("long-launch", "", long_launch),
];

impl Check {
    /// Gives nothing if the device lacks what the check needs.
    pub fn run_on(&self, device: Device) -> Result<Option<String>> {
        let is_able = self.needs.is_empty() || device.has_extension(self.needs);
        is_able.then(|| (self.run)(&Rig::new(device)?)).transpose()
    }
}

const SOURCE: &str = include_str!("kernels/exact.cl");
const ITEMS: usize = 1 << 16;

fn kernel(rig: &Rig, name: &str) -> Result<sorrel_client::Kernel> {
    Ok(rig.build(SOURCE, &format!("-D {}", name.to_uppercase()))?.kernel(name)?)
}

fn largest_group(rig: &Rig) -> Result<usize> {
    Ok(rig.device.value::<usize>(cl::DEVICE_MAX_WORK_GROUP_SIZE)?.min(1024))
}

fn transfers(rig: &Rig) -> Result<String> {
    for length in [1, 4099, (1 << 20) + 3, (24 << 20) + 1] {
        let mut values = vec![0; length];
        fastrand::Rng::with_seed(1).fill(&mut values);
        let (from, to) = (rig.buffer(&values)?, rig.context.buffer(length)?);
        rig.queue.copy(&from, &to)?;
        ensure!(rig.read::<u8>(&to, length)? == values, "{length} bytes came back changed");
    }
    Ok(String::new())
}

/// The groups at the edges are ragged, and there are more than 65535 in one dimension.
fn work_items(rig: &Rig) -> Result<String> {
    let kernel = kernel(rig, "work_items")?;
    for (global, local) in [([37, 21, 10], [8, 4, 3]), ([3, 70_001, 1], [2, 1, 1])] {
        let ids = rig.run::<[u32; 4]>(&kernel, global.iter().product(), &[], [&global, &local])?;
        compare("ids", &ids, |index| {
            let id =
                [index % global[0], index / global[0] % global[1], index / global[0] / global[1]];
            let [x, y, z] = [0, 1, 2].map(|d| (id[d] / local[d] * 100 + id[d] % local[d]) as u32);
            [x, y, z, 1]
        })?;
    }
    Ok(String::new())
}

fn integers(rig: &Rig) -> Result<String> {
    let pairs = random(ITEMS, |it| [0; 2].map(|_| it.i64(..) >> it.u32(0..62) & !1 | 2));
    let inputs = rig.buffer(&pairs)?;
    let results =
        rig.run::<[i64; 12]>(&kernel(rig, "integers")?, ITEMS, &[&inputs], [&[ITEMS], &[]])?;
    compare("integer arithmetic", &results, |index| {
        let [a, b] = pairs[index];
        let (x, y) = (a as i32, b as i32);
        [
            a / b,
            a % b,
            (a as u64 / b as u64) as i64,
            (x / y).into(),
            (x % y).into(),
            ((i128::from(a) * i128::from(b)) >> 64) as i64,
            (i64::from(x) * i64::from(y)) >> 32,
            a.leading_zeros().into(),
            a.count_ones().into(),
            a.rotate_left(b as u32),
            x.saturating_add(y).into(),
            (a as f32).to_bits().into(),
        ]
    })?;
    Ok(String::new())
}

fn bytes(rig: &Rig) -> Result<String> {
    let values = random(ITEMS, |it| it.u8(..));
    let inputs = rig.buffer(&values)?;
    let results = rig.run::<u8>(&kernel(rig, "bytes")?, ITEMS, &[&inputs], [&[ITEMS], &[64]])?;
    compare("bytes that neighbours store", &results, |index| values[index ^ 63].wrapping_add(3))?;
    Ok(String::new())
}

fn barriers(rig: &Rig) -> Result<String> {
    let (values, size) =
        (random(16 * ITEMS, |it| it.u32(..1000)), 1 << largest_group(rig)?.ilog2());
    let (inputs, range) = (rig.buffer(&values)?, [&[values.len()][..], &[size]]);
    let results = rig.run::<u32>(&kernel(rig, "barriers")?, values.len(), &[&inputs], range)?;
    let mut sum = 0;
    compare("a scan in local memory", &results, |index| {
        sum = if index % size == 0 { 0 } else { sum } + values[index];
        sum
    })?;
    Ok(format!("groups of {size}"))
}

fn atomics(rig: &Rig) -> Result<String> {
    let values = random(4 * ITEMS, |it| it.u32(..64));
    let (inputs, range) = (rig.buffer(&values)?, [&[values.len()][..], &[64]]);
    let results = rig.run::<[u32; 4]>(&kernel(rig, "atomics")?, 64, &[&inputs], range)?;
    let has_long = rig.device.has_extension("cl_khr_int64_base_atomics");
    compare("a histogram", &results, |bin| {
        let count = values.iter().filter(|&&value| value as usize == bin).count() as u64;
        let long = if has_long { count * 0xffff_ffff } else { 0 };
        [count as u32, (count as f32).to_bits(), long as u32, (long >> 32) as u32]
    })?;
    Ok(if has_long { "32 and 64 bits" } else { "32 bits" }.to_owned())
}

fn pointers(rig: &Rig) -> Result<String> {
    let kernel = kernel(rig, "pointers")?;
    for round in 0..2 {
        let results = rig.run::<u32>(&kernel, 64, &[], [&[64], &[64]])?;
        compare("generic pointers and a program's variables", &results, |index| {
            [1000 + round, 2000, 3000][index % 3] + index as u32 + [2, 3, 5, 7][index % 4]
        })?;
    }
    Ok(String::new())
}

/// Each launch reads what other groups of the one before have written.
fn order(rig: &Rig) -> Result<String> {
    let (kernel, mut values) = (kernel(rig, "order")?, random(ITEMS / 4, |it| it.u32(..)));
    let (buffers, length) = ([rig.buffer(&values)?, rig.buffer(&values)?], values.len());
    for round in 0..1000 {
        kernel.set(0, Argument::Memory(&buffers[1 - round % 2]))?;
        kernel.set(1, Argument::Memory(&buffers[round % 2]))?;
        rig.queue.launch(&kernel, &[length], &[])?;
        let next =
            |index: usize| values[length - 1 - index].wrapping_mul(3).wrapping_add(index as u32);
        values = (0..length).map(next).collect();
    }
    compare("1000 launches in a row", &rig.read(&buffers[0], length)?, |index| values[index])?;
    Ok(String::new())
}

/// A group of 200 ends in a partial sub-group, for any size from 16 to 64.
fn sub_groups(rig: &Rig) -> Result<String> {
    let listed = rig.device.bytes(cl::DEVICE_SUB_GROUP_SIZES_INTEL)?;
    let sizes: Vec<usize> =
        listed.chunks(size_of::<usize>()).map(bytemuck::pod_read_unaligned).collect();
    let (group, values) = (200, random(2000, |it| it.u64(..1000)));
    let inputs = rig.buffer(&values)?;
    for &size in &sizes {
        let program = rig.build(SOURCE, &format!("-D SUB_GROUPS -D SIZE={size}"))?;
        let range = [&[values.len()][..], &[group]];
        let results =
            rig.run::<[u64; 6]>(&program.kernel("sub_groups")?, 2000, &[&inputs], range)?;
        compare(&format!("sub-groups of {size}"), &results, |index| {
            let lane = index % group % size;
            let lanes = &values[index - lane..][..size.min(group - index % group + lane)];
            let odd = lanes.iter().enumerate().filter(|(_, value)| *value % 2 == 1);
            let is_alike = |value: &&u64| *value % 2 == lanes[lane] % 2;
            [
                lanes.len() as u64,
                lanes.iter().sum(),
                lanes[..=lane].iter().sum(),
                lanes[lanes.len() - 1 - lane],
                odd.map(|(lane, _)| 1 << lane).sum(),
                lanes.iter().filter(is_alike).sum(),
            ]
        })?;
    }
    Ok(format!("of {}", sizes.iter().map(usize::to_string).collect::<Vec<_>>().join(", ")))
}

fn images(rig: &Rig) -> Result<String> {
    let (side, pixels) = (64, random(64 * 64, |it| f32::from(it.u8(..))));
    let image = rig.context.image([cl::R, cl::FLOAT], side, side)?;
    rig.queue.write(&image, bytemuck::cast_slice(&pixels))?;
    let range = [&[side, side][..], &[]];
    let results = rig.run::<f32>(&kernel(rig, "images")?, side * side, &[&image], range)?;
    compare("a filtered image", &results, |index| {
        (pixels[index] + pixels[index + usize::from(index % side < side - 1)]) / 2.0
    })?;
    Ok(String::new())
}

/// Outlasts a GPU's watchdog, which ends work after 2 s unless it is cut into slices.
fn long_launch(rig: &Rig) -> Result<String> {
    const LONG_ENOUGH: Duration = Duration::from_secs(3);
    const ROUNDS: u32 = 10_000;
    let (kernel, total) = (kernel(rig, "long_launch")?, rig.buffer(&[0u32])?);
    kernel.set(0, Argument::Memory(&total))?;
    kernel.set(1, Argument::Value(&ROUNDS.to_le_bytes()))?;
    let share = |item: u32| (0..ROUNDS).fold(item, |x, _| (x ^ x >> 7).wrapping_mul(2_654_435_761));
    let (per_group, mut groups) = ((0..64).map(share).fold(0, u32::wrapping_add), 16);
    loop {
        rig.queue.write(&total, &[0; 4])?;
        let started = Instant::now();
        rig.queue.launch(&kernel, &[groups * 64], &[64])?;
        let sum = rig.read::<u32>(&total, 1)?;
        let time = started.elapsed();
        compare("a long launch", &sum, |_| per_group.wrapping_mul(groups as u32))?;
        if time >= LONG_ENOUGH && groups > 16 {
            return Ok(format!("{:.1} s", time.as_secs_f64()));
        }
        groups =
            (groups as f64 * (1.3 * LONG_ENOUGH.div_duration_f64(time)).clamp(1.2, 8.0)) as usize;
    }
}
