//! The order in which to visit a graph.

use std::collections::HashSet;
use std::hash::Hash;

/// The nodes that `start` reaches. Each comes after those that dominate it, and only an edge that
/// closes a cycle leads back.
pub fn reverse_post_order<T: Copy + Eq + Hash>(start: T, next: impl Fn(T) -> Vec<T>) -> Vec<T> {
    let (mut order, mut seen) = (Vec::new(), HashSet::from([start]));
    let mut stack = vec![(start, next(start))];
    while let Some((node, targets)) = stack.last_mut() {
        match targets.pop() {
            Some(target) if seen.insert(target) => stack.push((target, next(target))),
            Some(_) => {}
            None => {
                order.push(*node);
                stack.pop();
            }
        }
    }
    order.reverse();
    order
}
