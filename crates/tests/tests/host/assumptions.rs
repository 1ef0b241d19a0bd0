//! Breaks each thing that code may assume about a launch, while a variant that assumes it is loaded.

use crate::deferred::image_of_ones;
use sorrel_tests::{Buffer, Child, Kernel, Range, Session, cl, create, device_info};
use std::ptr::null_mut;

/// Runs `launch` with `false` on a specialised kernel, then with `true`, which breaks an assumption.
///
/// A first process leaves the variant in the cache. The second has the default settings, and finds
/// it there at its first launch, so nothing depends on when a background build ends.
fn break_after_specialising(
    variables: &[(&str, &str)],
    source: &str,
    launch: impl Fn(&Session, &Kernel, bool),
) -> String {
    let [_, second] = [("always", &[false][..]), ("background", &[false, true, false])].map(
        |(mode, launches)| {
            let mut child = Child::new().env("SORREL_LOG", "1").env("SORREL_SPECIALISE", mode);
            child.command.envs(variables.iter().copied());
            child.env("SORREL_TEST_DEVICE", "cpu").env("SORREL_CPU_LOWERING", "simd").run(|| {
                let session = Session::new();
                let kernel = session.build(source, "-cl-std=CL3.0").kernel("test");
                for &breaks in launches {
                    eprintln!("breaks: {breaks}");
                    launch(&session, &kernel, breaks);
                }
            })
        },
    );
    let before = second.stderr.split("breaks: true").next().unwrap_or_default();
    assert!(!Child::is_parent() || before.contains("is specialised"), "{}", second.stderr);
    second.stderr
}

#[test]
fn a_buffer_may_stop_being_small() {
    // Only specialised code knows `step`, which lets it take the whole index apart.
    let source = "kernel void test(global uint *table, global const uint *rows, global uint *out, long step) {
        size_t i = get_global_id(0);
        global uint *cell = table + rows[i] * step;
        if (out[i] == 0) *cell = rows[i];
        out[i] = *cell + 1;
    }";
    break_after_specialising(&[], source, |session, kernel, breaks| {
        let most = device_info::<u64>(cl::CL_DEVICE_MAX_MEM_ALLOC_SIZE);
        let bytes = if breaks { most.min((4 << 30) + 4096) } else { 4096 };
        // SAFETY: a valid context, and no host pointer.
        let table = create(|e| unsafe {
            cl::clCreateBuffer(session.context, 0, bytes as usize, null_mut(), e)
        });
        let table = Buffer::<u32>::adopt(table, 0);
        let far = ((bytes - 4096) / 16) as u32;
        let rows: Vec<u32> =
            (0..64).map(|i| i / 2 + if i % 2 == 1 { far.max(32) } else { 0 }).collect();
        let (indices, out) = (session.buffer(&rows), session.zeros::<u32>(64));
        for _ in 0..2 {
            session.run(kernel, 64, &[&table, &indices, &out, &4i64]);
        }
        assert_eq!(session.read(&out), rows.iter().map(|row| row + 1).collect::<Vec<_>>());
    });
}

#[test]
fn ids_may_stop_being_small() {
    let source = "kernel void test(global uint *out, uint length) {
        uint squares[50];
        for (uint i = 0; i < length; i++) squares[i] = i * i + get_global_id(0);
        out[get_global_linear_id()] = squares[(int)get_global_id(1) - 3];
    }";
    break_after_specialising(&[], source, |session, kernel, breaks| {
        let out = session.zeros::<u32>(64);
        let offset = vec![0, 3 + (usize::from(breaks) << 33)];
        session.run(kernel, Range { offset, ..Range::new(&[16, 4], &[]) }, &[&out, &50]);
        let expected: Vec<u32> = (0..64).map(|i| (i / 16) * (i / 16) + i % 16).collect();
        assert_eq!(session.read(&out), expected);
    });
}

#[test]
fn rows_may_stop_holding_whole_sub_groups() {
    let source =
        "__attribute__((intel_reqd_sub_group_size(8))) kernel void test(global uint *out) {
        out[get_global_linear_id()] = sub_group_reduce_add(1);
    }";
    break_after_specialising(&[], source, |session, kernel, breaks| {
        // The groups are ragged, so that the variant cannot know their size.
        let width = if breaks { 20 } else { 24 };
        let out = session.zeros::<u32>(2 * width);
        session.run(kernel, Range::new(&[width, 2], &[16, 2]), &[&out]);
        assert_eq!(session.read(&out), vec![8; 2 * width]);
    });
}

#[test]
fn each_size_offset_and_scalar_may_change() {
    let source = "kernel void test(global uint *out, uint divisor) {
        out[get_global_linear_id()] = get_local_size(0) + 100 * get_global_size(0)
            + 10000 * get_global_id(0) + 900000 / divisor * 10;
    }";
    let usual = [64, 16, 0, 3];
    // The global size, a global size that leaves a ragged group, the local size, and so on.
    let others = [[32, 16, 0, 3], [56, 16, 0, 3], [64, 32, 0, 3], [64, 16, 5, 3], [64, 16, 0, 9]];
    break_after_specialising(&[], source, |session, kernel, breaks| {
        for &[global, local, offset, divisor] in
            if breaks { &others[..] } else { std::slice::from_ref(&usual) }
        {
            let out = session.zeros::<u32>(global);
            let range = Range { offset: vec![offset], ..Range::new(&[global], &[local]) };
            session.run(kernel, range, &[&out, &(divisor as u32)]);
            let size = |i: usize| local.min(global - i / local * local);
            let value = |i| size(i) + 100 * global + 10000 * (i + offset) + 900000 / divisor * 10;
            assert_eq!(
                session.read(&out),
                (0..global).map(|i| value(i) as u32).collect::<Vec<_>>()
            );
        }
    });
}

#[test]
fn buffers_may_come_to_overlap() {
    let source = "kernel void test(global uint *a, global uint *b) {
        size_t i = get_global_id(0);
        a[i] = 1, b[i] = 2, a[i] += 10;
    }";
    break_after_specialising(&[], source, |session, kernel, breaks| {
        let (a, b) = (session.zeros::<u32>(64), session.zeros::<u32>(64));
        session.run(kernel, 64, &[&a, if breaks { &a } else { &b }]);
        assert_eq!(session.read(&a), [if breaks { 12 } else { 11 }; 64]);
    });
}

#[test]
fn an_image_may_get_another_format() {
    let source = "kernel void test(read_only image1d_t image, global uint *out) {
        out[get_global_id(0)] = read_imageui(image, (int)get_global_id(0)).x;
    }";
    break_after_specialising(&[], source, |session, kernel, breaks| {
        let ty = if breaks { cl::CL_UNSIGNED_INT16 } else { cl::CL_UNSIGNED_INT8 };
        let out = session.zeros::<u32>(32);
        session.run(kernel, 32, &[&image_of_ones(session, cl::CL_R, ty), &out]);
        assert_eq!(session.read(&out), [if breaks { 257 } else { 1 }; 32]);
    });
}

/// The variant knows the buffer's bounds, and the general code has hoisted its check.
#[test]
fn a_checked_buffer_may_shrink() {
    let source = "kernel void test(global int *out) { out[get_global_id(0)] = 7; }";
    let log =
        break_after_specialising(&[("SORREL_CHECK", "1")], source, |session, kernel, breaks| {
            session.run(kernel, 8, &[&session.zeros::<i32>(if breaks { 7 } else { 8 })]);
        });
    assert!(log.contains("offset 28 of argument 0 'out', which has 28 bytes"), "{log}");
}
