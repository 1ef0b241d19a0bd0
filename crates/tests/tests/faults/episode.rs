//! One process's life: steps of work, each with some faults, and then one without.

use crate::Tally;
use crate::interceptor::{Order, is_compiler};
use crate::workload::{Plan, Queue, Refusal};
use fastrand::Rng;
use std::fs::{self, File};
use std::io::Seek;
use std::os::fd::FromRawFd;
use std::os::unix::fs::MetadataExt;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::Duration;

pub const RIGHT: &str = "outcome, a right result";
pub const REFUSED: &str = "outcome, an error with a sentence";

const STEPS: u32 = 60;
/// A step that lasts this many seconds has hung.
const HANG_SECONDS: u32 = 200;

struct Episode {
    random: Rng,
    tally: Tally,
    queue: Queue,
    /// What the application opened after it last closed everything, with each file's inode.
    own_files: Vec<(File, u64)>,
}

pub fn run(seed: u64) -> Tally {
    let queue = Queue::new().unwrap();
    let random = Rng::with_seed(seed);
    let mut episode = Episode { random, tally: Tally::default(), queue, own_files: Vec::new() };
    for _ in 0..STEPS {
        // SAFETY: the call takes an integer.
        unsafe { libc::alarm(HANG_SECONDS) };
        episode.step();
    }
    let plan = Plan::random(&mut episode.random);
    let outcome = plan.start(queue).and_then(|started| started.check());
    outcome.expect("the driver works again once the faults have stopped");
    episode.check_own_files();
    episode.tally
}

impl Episode {
    fn step(&mut self) {
        let plans = [(); 2].map(|()| Plan::random(&mut self.random));
        let delay = Duration::from_micros(self.random.u64(..2000));
        // This fork comes at any point of the step's calls, and its child starts afresh.
        let forker = (self.random.u8(..8) == 0).then(|| {
            // No call may fail until the thread has started.
            let (has_started, wait) = std::sync::mpsc::channel();
            let forker = std::thread::spawn(move || {
                has_started.send(()).unwrap();
                std::thread::sleep(delay);
                in_fork(|| Queue::new().and_then(|queue| plans[1].start(queue)?.check()))
            });
            wait.recv().unwrap();
            forker
        });
        self.order_faults();
        let outcome = plans[0].start(self.queue).and_then(|started| {
            match self.random.u8(..8) {
                0 | 1 => {
                    let go_on = || started.check().and(plans[1].start(self.queue)?.check());
                    self.tally.add("fault, a fork with work queued", in_fork(go_on).into());
                }
                // A program that did this beside a fork would break its own libraries.
                2 | 3 if forker.is_none() => self.close_descriptors(),
                4 => self.kill_compilers(),
                _ => {}
            }
            started.check()
        });
        Order::Stop.give(0);
        set_limit(libc::RLIMIT_FSIZE, u64::MAX);
        set_limit(libc::RLIMIT_NOFILE, u64::MAX);
        self.queue.drain();
        self.tally.add(if outcome.is_ok() { RIGHT } else { REFUSED }, 1);
        let has_forked = forker.is_some_and(|forker| forker.join().unwrap());
        self.tally.add("fault, a fork from another thread", has_forked.into());
    }

    fn order_faults(&mut self) {
        for _ in 0..2 {
            match self.random.u8(..10) {
                0..4 => Order::FailCalls.give(2 << self.random.u8(..7)),
                4 => Order::FillDisk.give(self.random.u64(..4)),
                5 => Order::KillCompiler.give(self.random.u64(..60)),
                6 => set_limit(libc::RLIMIT_FSIZE, self.random.u64(..8000)),
                7 => set_limit(libc::RLIMIT_NOFILE, self.random.u64(3..20)),
                _ => {}
            }
        }
    }

    /// As a daemon does. The new files take the numbers that the driver had.
    fn close_descriptors(&mut self) {
        Order::Stop.give(0);
        self.check_own_files();
        self.own_files.clear();
        self.tally.add("fault, all descriptors closed", 1);
        // SAFETY: only the driver owns such a descriptor now, and a new one has no other owner.
        unsafe {
            (3..1024).for_each(|number| _ = libc::close(number));
            let opened = (0..8).map(|_| libc::memfd_create(c"own".as_ptr(), 0));
            for file in opened.filter(|&number| number >= 0).map(|it| File::from_raw_fd(it)) {
                let inode = file.metadata().unwrap().ino();
                self.own_files.push((file, inode));
            }
        }
    }

    fn check_own_files(&mut self) {
        for (file, inode) in &mut self.own_files {
            let status = file.metadata().expect("the driver leaves the application's files open");
            assert_eq!(
                (status.ino(), status.len(), file.stream_position().unwrap()),
                (*inode, 0, 0)
            );
        }
    }

    fn kill_compilers(&mut self) {
        let threads = fs::read_dir("/proc/self/task").into_iter().flatten().flatten();
        let lists = threads.filter_map(|it| fs::read_to_string(it.path().join("children")).ok());
        for id in lists.collect::<String>().split(' ').filter_map(|id| id.parse().ok()) {
            if is_compiler(id) {
                self.tally.add("fault, a compiler killed between calls", 1);
                // SAFETY: the call takes integers, and the process is this one's child.
                unsafe { libc::kill(id as libc::pid_t, libc::SIGKILL) };
            }
        }
    }
}

/// Runs `body` in a forked copy, where it may be refused. False if the fork itself was.
fn in_fork(body: impl FnOnce() -> Result<(), Refusal>) -> bool {
    let mut status = 0;
    // SAFETY: the copy runs `body` and exits, and the status goes to a local.
    unsafe {
        match libc::fork() {
            -1 => return false,
            0 => {
                libc::alarm(HANG_SECONDS / 2);
                libc::_exit(catch_unwind(AssertUnwindSafe(body)).is_err().into())
            }
            copy => assert_eq!(libc::waitpid(copy, &mut status, 0), copy),
        }
    }
    assert_eq!(status, 0, "the forked copy failed");
    true
}

/// Sets a soft limit, within the hard one.
fn set_limit(resource: libc::__rlimit_resource_t, value: u64) {
    let mut limit = libc::rlimit { rlim_cur: 0, rlim_max: 0 };
    // SAFETY: the limit is a valid local.
    unsafe {
        libc::getrlimit(resource, &mut limit);
        limit.rlim_cur = value.min(limit.rlim_max);
        assert_eq!(libc::setrlimit(resource, &limit), 0);
    }
}
