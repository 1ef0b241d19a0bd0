//! What the system says about the machine, and about this process's share of it.

use super::nodes::Nodes;
use crate::fork::PerProcess;
use rustix::process::Pid;
use rustix::thread::{CpuSet, sched_getaffinity, sched_setaffinity};
use std::io::{BufRead, BufReader};
use std::path::Path;

pub(super) const MAX_CORES: usize = CpuSet::MAX_CPU;

/// The cores that the process may use.
pub struct Cores {
    /// Absent on a machine with more than [`MAX_CORES`].
    set: Option<CpuSet>,
    count: u32,
    nodes: Nodes,
}

/// Affinity belongs to a thread, so these are the cores that any of the process's threads may use.
pub fn cores() -> &'static Cores {
    static CORES: PerProcess<Cores> = PerProcess::new();
    CORES.get(|| {
        let set = sched_getaffinity(None).ok().map(with_other_threads);
        let known = || std::thread::available_parallelism().map_or(1, |count| count.get() as u32);
        let count = u64::from(set.map_or_else(known, |set| set.count()));
        let count = cgroup_cores().map_or(count, |quota| quota.min(count)).max(1) as u32;
        let read =
            |name: &str| std::fs::read_to_string(format!("/sys/devices/system/node/{name}")).ok();
        Cores { set, count, nodes: set.map(|set| Nodes::of(&set, read)).unwrap_or_default() }
    })
}

impl Cores {
    /// How many threads can work at once, within the cgroup's quota.
    pub fn count(&self) -> u32 {
        self.count
    }

    /// Keeps this thread, which is number `thread` of `threads`, on one NUMA node. A pool that leaves
    /// cores to other processes is not held: they would all crowd the first node.
    pub fn keep_to_node(&self, thread: usize, threads: u32) {
        if self.set.is_some_and(|all| all.count() == threads)
            && let Some(home) = self.nodes.home(thread)
        {
            let _ = sched_setaffinity(None, home);
        }
    }

    /// Lets a new process, or else this thread, use all of them.
    pub(super) fn grant(&self, process: Option<Pid>) {
        if let Some(set) = &self.set {
            let _ = sched_setaffinity(process, set);
        }
    }
}

fn with_other_threads(mut all: CpuSet) -> CpuSet {
    let threads = std::fs::read_dir("/proc/self/task").into_iter().flatten().flatten();
    let ids = threads.filter_map(|it| Pid::from_raw(it.file_name().to_str()?.parse().ok()?));
    for set in ids.filter_map(|id| sched_getaffinity(Some(id)).ok()) {
        if set != all {
            (0..MAX_CORES).filter(|&core| set.is_set(core)).for_each(|core| all.set(core));
        }
    }
    all
}

/// The machine's memory, within the cgroup's limit.
pub fn memory_bytes() -> u64 {
    let facts = rustix::system::sysinfo();
    let physical = facts.totalram * u64::from(facts.mem_unit);
    let limit = cgroup_limit("memory", |group| {
        number_in(group.join("memory.max"))
            .or_else(|| number_in(group.join("memory.limit_in_bytes")))
    });
    limit.map_or(physical, |limit| limit.min(physical))
}

fn cgroup_cores() -> Option<u64> {
    cgroup_limit("cpu", |group| {
        let (quota, period) = match std::fs::read_to_string(group.join("cpu.max")) {
            Ok(text) => {
                text.trim().split_once(' ').map(|(a, b)| (a.parse().ok(), b.parse().ok()))?
            }
            Err(_) => (
                number_in(group.join("cpu.cfs_quota_us")),
                number_in(group.join("cpu.cfs_period_us")),
            ),
        };
        u64::checked_div(quota?, period?)
    })
}

/// The lowest limit on this process's cgroup or on any above it, in either version's layout.
fn cgroup_limit(controller: &str, limit_of: impl Fn(&Path) -> Option<u64>) -> Option<u64> {
    let memberships = std::fs::read("/proc/self/cgroup").ok()?;
    let limits = memberships.split(|&byte| byte == b'\n').filter_map(|line| {
        let mut fields = line.splitn(3, |&byte| byte == b':').skip(1);
        let (controllers, group) = (str::from_utf8(fields.next()?).ok()?, fields.next()?);
        if !controllers.is_empty() && !controllers.split(',').any(|it| it == controller) {
            return None;
        }
        let root = Path::new("/sys/fs/cgroup").join(controllers);
        let group = super::path::from_bytes(group.strip_prefix(b"/")?);
        Path::new(&group).ancestors().filter_map(|group| limit_of(&root.join(group))).min()
    });
    limits.min()
}

pub fn has_error_correction() -> bool {
    Path::new("/sys/devices/system/edac/mc/mc0").exists()
}

/// Virtual machines have no `cpufreq`, and tell only the present clock.
pub fn clock_mhz() -> Option<u32> {
    if let Some(kilohertz) = number_in("/sys/devices/system/cpu/cpu0/cpufreq/cpuinfo_max_freq") {
        return Some((kilohertz / 1000) as u32);
    }
    // A small buffer keeps the kernel from describing every core.
    let file = BufReader::with_capacity(512, std::fs::File::open("/proc/cpuinfo").ok()?);
    let line = file.lines().map_while(Result::ok).find(|line| line.starts_with("cpu MHz"))?;
    line.split([':', '.']).nth(1)?.trim().parse().ok()
}

/// The register `MIDR_EL1` of an AArch64 machine's first core. Other cores may be of another design.
pub fn first_core_identity() -> Option<u64> {
    let text = std::fs::read_to_string("/sys/devices/system/cpu/cpu0/regs/identification/midr_el1");
    u64::from_str_radix(text.ok()?.trim().strip_prefix("0x")?, 16).ok()
}

/// The kernel gives the cache that one core reaches, where glibc may give the whole package's.
pub fn last_level_cache_bytes() -> u64 {
    let kibibytes =
        |index| number_in(format!("/sys/devices/system/cpu/cpu0/cache/index{index}/size"));
    // SAFETY: `sysconf` has no preconditions.
    let configured = |name| unsafe { libc::sysconf(name) }.max(0) as u64;
    kibibytes(3).or_else(|| kibibytes(2)).map_or_else(
        || configured(libc::_SC_LEVEL3_CACHE_SIZE).max(configured(libc::_SC_LEVEL2_CACHE_SIZE)),
        |size| size << 10,
    )
}

fn number_in(file: impl AsRef<Path>) -> Option<u64> {
    std::fs::read_to_string(file).ok()?.trim_end_matches(['K', '\n']).parse().ok()
}
