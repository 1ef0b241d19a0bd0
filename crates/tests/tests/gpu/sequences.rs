//! Launches that repeat, and so are replayed as graphs.

use crate::gpu;
use sorrel_tests::{Buffer, Child, Kernel, Local, Range, Session, check, cl};

const WORDS: usize = 2048;

/// Each word depends on another of the launch before, so that any wrong order shows.
fn kernels(session: &Session) -> Vec<Kernel> {
    let source = (0..6).map(|n| {
        format!(
            "kernel void k{n}(global uint *to, global uint *from, uint term, local uint *tile) {{
                uint i = get_global_id(0);
                tile[get_local_id(0)] = from[(i + 777) % {WORDS}];
                to[i] = tile[get_local_id(0)] * (2 * {n} + 3) + term;
            }}"
        )
    });
    let program = session.build(source.collect::<String>(), "-cl-std=CL3.0");
    (0..6).map(|n| program.kernel(&format!("k{n}"))).collect()
}

/// Two buffers that swap at each launch, and what they should hold.
struct Pair {
    buffers: [Buffer<u32>; 2],
    expected: [Vec<u32>; 2],
    /// The launches whose results have yet to be worked out, which would slow the enqueues.
    launches: Vec<(u32, u32, usize)>,
}

impl Pair {
    fn new(session: &Session) -> Self {
        let expected = [0, 1].map(|_| (0..WORDS as u32).collect::<Vec<_>>());
        Self {
            buffers: expected.each_ref().map(|it| session.buffer(it)),
            expected,
            launches: Vec::new(),
        }
    }

    fn launch(&mut self, session: &Session, kernels: &[Kernel], n: u32, term: u32, items: usize) {
        let (kernel, to) = (&kernels[n as usize], self.launches.len() % 2);
        check(kernel.set(0, &self.buffers[to]));
        check(kernel.set(1, &self.buffers[1 - to]));
        check(kernel.set(2, &term));
        // One needs more than a kernel may have without asking, where the GPU has that.
        let most = || sorrel_tests::device_info::<u64>(cl::CL_DEVICE_LOCAL_MEM_SIZE) as usize;
        check(kernel.set(3, &Local(if n == 4 { most() } else { 256 })));
        check(session.enqueue(kernel, Range::new(&[items], &[64])));
        self.launches.push((n, term, items));
    }

    fn check(mut self, session: &Session) {
        for (index, (n, term, items)) in self.launches.into_iter().enumerate() {
            let [to, from] = self.expected.get_disjoint_mut([index % 2, 1 - index % 2]).unwrap();
            for (i, word) in to[..items].iter_mut().enumerate() {
                *word = from[(i + 777) % WORDS].wrapping_mul(2 * n + 3).wrapping_add(term);
            }
        }
        assert!(self.buffers.each_ref().map(|it| session.read(it)) == self.expected);
    }
}

pub fn sequences_keep_their_results_as_arguments_sizes_and_programs_change() {
    let output = Child::new().env("SORREL_LOG", "1").run(|| {
        let session = gpu();
        for waits in [true, false, true] {
            let (kernels, mut pair) = (kernels(&session), Pair::new(&session));
            for step in 0..400 {
                let length = if step % 97 == 96 { 3 } else { 5 };
                for n in (0..length).chain((step % 89 == 88).then_some(5)) {
                    // The third has a ragged group, and so two grids.
                    let items = WORDS - if n == 2 { 64 * (step as usize % 3) + 5 } else { 0 };
                    pair.launch(&session, &kernels, n, if n == 0 { step } else { 1 }, items);
                }
                if waits {
                    session.finish();
                }
            }
            drop(kernels);
            pair.check(&session);
        }
    });
    let said = ["becomes a graph", "one by one"].map(|words| output.stderr.contains(words));
    assert_eq!(said, [true, false], "{output:?}");
}

pub fn a_fault_in_a_sequence_names_its_kernel() {
    Child::new().run(|| {
        let session = std::mem::ManuallyDrop::new(gpu());
        let source =
            "kernel void wild(global int *p, int is_wild) { if (is_wild) p[1L << 44] = 1; }";
        let (kernel, buffer) = (session.build(source, "").kernel("wild"), session.zeros::<i32>(1));
        check(kernel.set(0, &buffer));
        let step = |is_wild: i32| {
            for last in [0, 0, 0, 0, 0, is_wild] {
                check(kernel.set(1, &last));
                check(session.enqueue(&kernel, 1));
            }
            // SAFETY: the queue is valid.
            unsafe { cl::clFinish(session.queue) }
        };
        (0..100).for_each(|_| check(step(0)));
        assert_eq!(step(1), cl::CL_OUT_OF_RESOURCES);
        assert!(session.take_messages().concat().contains("kernel 'wild'"));
    });
}

pub fn repeated_launches_outlast_a_fall_of_the_stack_limit() {
    let source = "kernel void k(global uint *x) {
        uint table[WORDS], id = get_global_id(0);
        for (uint i = 0; i < WORDS; i++) table[(i * 7 + x[id]) % WORDS] = i + id;
        x[id] += table[(x[id] + 7) % WORDS] - id;
    }";
    Child::new().run(|| {
        let (session, items) = (gpu(), 100_000);
        let counts = session.zeros::<u32>(items);
        let [large, small] =
            ["-DWORDS=3000", "-DWORDS=1000"].map(|it| session.build(source, it).kernel("k"));
        session.run(&large, items, &[&counts]);
        (0..20).for_each(|_| session.run(&small, items, &[&counts]));
        drop(large);
        (0..4).for_each(|_| session.run(&small, items, &[&counts]));
        assert!(session.read(&counts).into_iter().all(|count| count == 25));
    });
}
