//! Which NUMA node each thread of a pool belongs on.

use rustix::thread::CpuSet;

/// The allowed cores of each node that has some. It is empty unless there are several such nodes.
#[derive(Default)]
pub(super) struct Nodes(Vec<CpuSet>);

impl Nodes {
    /// `read` gives a file of `/sys/devices/system/node`.
    pub fn of(allowed: &CpuSet, read: impl Fn(&str) -> Option<String>) -> Self {
        let listed = |name: &str| read(name).and_then(|text| numbers(&text)).unwrap_or_default();
        let cores_of = |node| {
            let mut cores = CpuSet::new();
            for core in listed(&format!("node{node}/cpulist")) {
                if core < CpuSet::MAX_CPU && allowed.is_set(core) {
                    cores.set(core);
                }
            }
            cores
        };
        let online = Some(listed("online")).filter(|online| online.len() > 1).unwrap_or_default();
        let nodes: Vec<_> = online.into_iter().map(cores_of).filter(|it| it.count() > 0).collect();
        if nodes.len() > 1 { Self(nodes) } else { Self::default() }
    }

    /// The cores for thread number `thread`, of a pool with one for each allowed core.
    ///
    /// Threads fill the nodes in order. The last of each node gets `None`, and stays free to move:
    /// the application's own thread works too, on a node that we do not choose.
    pub fn home(&self, thread: usize) -> Option<&CpuSet> {
        let mut end = 0;
        let node = self.0.iter().find(|cores| {
            end += cores.count() as usize;
            thread < end
        });
        node.filter(|_| thread + 1 < end)
    }
}

/// The numbers of a list such as `0-3,8`.
fn numbers(text: &str) -> Option<Vec<usize>> {
    let mut all = Vec::new();
    for range in text.trim().split_terminator(',') {
        let (first, last) = range.split_once('-').unwrap_or((range, range));
        all.extend(first.parse::<usize>().ok()?..=last.parse().ok()?);
    }
    Some(all)
}

#[cfg(test)]
mod tests {
    use super::{CpuSet, Nodes};

    /// Each thread's cores, on a machine whose second node has memory alone.
    fn homes(allowed: &[usize]) -> Vec<Vec<usize>> {
        let files = [
            ("online", "0-1,4\n"),
            ("node0/cpulist", "0-1,4\n"),
            ("node1/cpulist", "\n"),
            ("node4/cpulist", "2-3,5\n"),
        ];
        let mut set = CpuSet::new();
        allowed.iter().for_each(|&core| set.set(core));
        let nodes = Nodes::of(&set, |name| Some(files.iter().find(|it| it.0 == name)?.1.into()));
        let listed = |cores: &CpuSet| (0..6).filter(|&core| cores.is_set(core)).collect();
        (0..allowed.len()).map(|it| nodes.home(it).map(listed).unwrap_or_default()).collect()
    }

    #[test]
    fn threads_fill_the_nodes_in_order_and_one_of_each_stays_free() {
        let expected = [&[0, 1, 4][..], &[0, 1, 4], &[], &[2, 3, 5], &[2, 3, 5], &[]];
        assert_eq!(homes(&[0, 1, 2, 3, 4, 5]), expected);
        assert_eq!(homes(&[1, 2, 5]), [&[][..], &[2, 5], &[]]);
    }

    #[test]
    fn threads_of_a_process_within_one_node_stay_free() {
        assert!(homes(&[2, 3, 5]).iter().all(Vec::is_empty));
    }
}
