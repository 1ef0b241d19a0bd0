//! What the clean-up must not break.

use crate::{assert_mentions, refusal, results, run};
use sorrel_tests::{Buffer, Local, Range, Session, cl, create, has_extension, in_child};

#[test]
fn division_by_zero_and_overflow_neither_trap_nor_delete_code() {
    let source =
        "kernel void k(global int *o, global int *sink, int zero, int minus_one, int least) {
        int i = get_global_id(0);
        sink[i] = i / zero + i % zero + (uint)i / (uint)zero + i / 0 + least / minus_one
            + least % minus_one + ((long4)(i) / (long4)(1, zero, 0, 2)).y;
        o[i] = (i + 7) / minus_one * 100 + (i + 7) % minus_one + (i + 7) / (i - 5);
    }";
    let session = Session::new();
    let (out, sink) = (session.zeros::<i32>(4), session.zeros::<i32>(4));
    session.run(&session.build(source, "").kernel("k"), 4, &[&out, &sink, &0, &-1, &i32::MIN]);
    assert_eq!(session.read(&out), [-701, -802, -903, -1005]);
}

#[test]
fn restrict_does_not_carry_a_value_across_a_barrier() {
    let source = "void pass_on(local uint *restrict l, global uint *restrict o, uint me) {
            l[me] = 1;
            barrier(CLK_LOCAL_MEM_FENCE);
            if (me == 0) l[1] = l[2] = l[3] = 5;
            barrier(CLK_LOCAL_MEM_FENCE);
            o[me] = l[me];
        }
        kernel void k(global uint *restrict o, local uint *restrict l) { pass_on(l, o, get_local_id(0)); }";
    let session = Session::new();
    let out = session.zeros::<u32>(4);
    session.run(
        &session.build(source, "").kernel("k"),
        Range::new(&[4], &[4]),
        &[&out, &Local(16)],
    );
    assert_eq!(session.read(&out), [1, 5, 5, 5]);
}

#[test]
fn types_may_be_punned_and_uninitialised_values_passed() {
    let source = "__attribute__((noinline)) uint bits(float *f, uint *u, uint unused) { *u = 0; *f = 1; return *u; }
        kernel void k(global uint *o) { float f; uint unset; o[get_global_id(0)] = bits(&f, (uint *)&f, unset); }";
    assert_eq!(results(source, ""), [1f32.to_bits(); 4]);
}

#[test]
fn each_work_item_has_its_own_copy_of_a_struct_argument() {
    let source = "typedef struct { uint words[4]; } Four;
        __attribute__((noinline)) uint spoil(Four four, uint at) { return four.words[at] *= 10; }
        kernel void k(global uint *o, char pad, Four four) {
            uint i = get_global_id(0);
            four.words[(i + 1) % 4] = 0;
            o[i] = spoil(four, i) + four.words[i];
        }";
    let session = Session::new();
    let out = session.zeros::<u32>(4);
    session.run(&session.build(source, "").kernel("k"), 4, &[&out, &0i8, &[1u32, 2, 3, 4]]);
    assert_eq!(session.read(&out), [11, 22, 33, 44]);
}

#[test]
fn kernel_that_calls_a_kernel_keeps_their_local_variables_apart() {
    let source = "__attribute__((noinline)) kernel void inner(global uint *o) {
            local uint theirs[4];
            theirs[get_local_id(0)] = get_local_id(0);
            barrier(CLK_LOCAL_MEM_FENCE);
            o[get_local_id(0)] = theirs[3 - get_local_id(0)];
        }
        kernel void k(global uint *o) {
            local uint ours[4];
            ours[get_local_id(0)] = 10 * get_local_id(0);
            inner(o);
            o[get_local_id(0)] += ours[3 - get_local_id(0)];
        }";
    for options in ["", "-g -cl-opt-disable"] {
        assert_eq!(results(source, options), [33, 22, 11, 0], "{options}");
    }
}

#[test]
fn program_variables_outlive_launches_and_specialisation() {
    let source = "global uint total = 100;
        global uint *global alias = &total;
        kernel void k(global uint *o) { static global uint calls; o[0] = *alias += ++calls; }";
    for specialise in ["off", "always"] {
        in_child(&[("SORREL_SPECIALISE", specialise)], || {
            let session = Session::new();
            let program = session.build(source, "-cl-std=CL3.0");
            assert_eq!([(); 3].map(|()| run(&session, &program, 1, 1)[0]), [101, 103, 106]);
        });
    }
}

#[test]
fn generic_pointer_knows_its_memory_at_run_time() {
    let source = "__attribute__((noinline)) uint kind(uint *p) {
            return (to_global(p) != NULL) + 2 * (to_local(p) != NULL) + 4 * (to_private(p) != NULL);
        }
        kernel void k(global uint *o) {
            local uint shared;
            uint own, i = get_global_id(0);
            uint *choices[4] = {o, &shared, &own, NULL};
            WAIT;
            o[i] = kind(choices[i]);
        }";
    for wait in ["", "barrier(CLK_LOCAL_MEM_FENCE)"] {
        for mode in ["", "-g -cl-opt-disable"] {
            assert_eq!(
                results(source, &format!("-cl-std=CL3.0 {mode} -DWAIT={wait}")),
                [1, 2, 4, 0]
            );
        }
    }
}

#[test]
fn printf_takes_literals_that_are_chosen_at_run_time() {
    let source = r#"constant char *constant names[] = {"zero", "one"};
        void say(constant char *word) { printf("%%s %s\n", word); }
        kernel void k(global uint *o) {
            printf(o[0] ? "odd %d\n" : "even %d\n", 4);
            say(names[o[0] + 1]);
            say(o[0] ? "yes" : "no");
        }"#;
    let outputs = ["", "-g -cl-opt-disable"].map(|options| {
        in_child(&[], || {
            let session = Session::new();
            run(&session, &session.build(source, options), 1, 1);
        })
    });
    assert_eq!(outputs.map(|output| output.stdout), ["even 4\n%s one\n%s no\n"; 2]);
}

#[test]
fn printf_takes_strings_from_any_memory() {
    let source = r#"constant char rows[2][6] = {"north", "south"}, formats[2][8] = {"", "<%s>\n"};
        kernel void k(global uint *o) {
            local char shared[3];
            char own[2] = {'a' + o[0], 'b'};
            shared[0] = 'L', shared[1] = o[0];
            o[1] = 'h' | 'i' << 8;
            printf("%s %s %s %.2s %-*.*s|\n", rows[o[0] + 1] + 1, shared, (global char *)(o + 1), own, 3, 1, own);
            printf(formats[o[0] + 1], rows[o[0]]);
        }"#;
    let outputs = ["", "-g -cl-opt-disable"].map(|options| {
        in_child(&[], || {
            let session = Session::new();
            run(&session, &session.build(source, options), 1, 2);
        })
    });
    assert_eq!(outputs.map(|output| output.stdout), ["outh L hi ab a  |\n<north>\n"; 2]);
}

#[test]
fn printf_prints_a_long_long_as_one_number() {
    let source = r#"kernel void k(global uint *o) { printf("%lld %d\n", o[0] - 5LL, 6); }"#;
    let output = in_child(&[], || {
        let session = Session::new();
        run(&session, &session.build(source, ""), 1, 1);
    });
    assert_eq!(output.stdout, "-5 6\n");
}

#[test]
fn a_program_cannot_call_what_the_library_asks_of_a_target() {
    let source = "ulong __sorrel_global_id(uint); kernel void k(global uint *o) { *o = __sorrel_global_id(7); }";
    assert_mentions(&refusal(source, ""), "'__sorrel_global_id' is used but never defined");
}

#[test]
fn relaxed_math_rounds_the_same_once_specialised() {
    let source = "kernel void k(global float *o, int terms) {
        float x = get_global_id(0) * 0.37f + 0.1f, sum = 0;
        for (int i = 1; i <= terms; i++) {
            float part = x * 1.1f / terms * i;
            sum = sum - part + 3.3f;
        }
        o[get_global_id(0)] = sum;
    }";
    let outputs = ["off", "always"].map(|specialise| {
        in_child(&[("SORREL_SPECIALISE", specialise)], || {
            let session = Session::new();
            let (program, out) =
                (session.build(source, "-cl-fast-relaxed-math"), session.zeros(64));
            session.run(&program.kernel("k"), 64, &[&out, &7]);
            let sums: Vec<f32> = session.read(&out);
            assert!((sums[10] - (23.1 - 3.8 * 1.1 * 4.0)).abs() < 1e-4, "{}", sums[10]);
            println!("{sums:?}");
        })
    });
    assert_eq!(outputs[0].stdout, outputs[1].stdout);
}

#[test]
fn helper_that_stays_out_of_line_stores_only_for_its_active_work_items() {
    let source = "__attribute__((noinline)) void raise_odd(uint *x) { if (*x & 1) *x += 10; }
        kernel void k(global uint *o) { uint x = get_global_id(0); raise_odd(&x); o[get_global_id(0)] = x; }";
    assert_eq!(results(source, ""), [0, 11, 2, 13]);
}

#[test]
fn load_of_some_fields_reads_nothing_after_the_last() {
    const BYTES: usize = 4096;
    let source = "kernel void k(global uint *o, global uint *page) {
        global uint *own = page + 1024 - 35 + 10 * get_global_id(0);
        o[get_global_id(0)] = own[0] * own[1] + own[2] * own[3] + own[4] + 1;
    }";
    in_child(
        &[("SORREL_CPU_LEVEL", sorrel_tests::host::LOWEST_LEVEL), ("SORREL_CPU_LOWERING", "simd")],
        || {
            let session = Session::new();
            let (open, flags) =
                (libc::PROT_READ | libc::PROT_WRITE, libc::MAP_PRIVATE | libc::MAP_ANONYMOUS);
            // SAFETY: the two pages are new and stay mapped, and the buffer ends the one left open.
            let page = unsafe {
                let size = sorrel_tests::host::page_size();
                let guard =
                    libc::mmap(std::ptr::null_mut(), 2 * size, open, flags, -1, 0).byte_add(size);
                assert_eq!(libc::mprotect(guard, size, libc::PROT_NONE), 0);
                let page = guard.byte_sub(BYTES);
                create(|e| {
                    cl::clCreateBuffer(session.context, cl::CL_MEM_USE_HOST_PTR, BYTES, page, e)
                })
            };
            let (out, page) = (session.zeros::<u32>(4), Buffer::<u32>::adopt(page, BYTES / 4));
            session.run(&session.build(source, "").kernel("k"), 4, &[&out, &page]);
            assert_eq!(session.read(&out), [1; 4]);
        },
    );
}

#[test]
fn intels_functions_are_found_under_a_name_that_a_macro_pastes() {
    if !has_extension("cl_intel_subgroups") {
        return;
    }
    let kernel =
        "kernel void k(global uint *o) { uint i = get_global_id(0); o[i] = NAME(i + 300, 1u); }";
    let own = "__attribute__((overloadable)) uchar NAME(uchar x, uint lane) { return x; }";
    for own in ["", own] {
        let source = format!("#define NAME intel_sub ## _group_shuffle\n{own} {kernel}");
        assert_eq!(results(source, ""), [301; 4]);
    }
}
