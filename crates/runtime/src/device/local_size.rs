//! The arithmetic of choosing a local size, which every device shares.

/// A local size of at most `room` work-items, and at most `limits` in each dimension, with rows as
/// long as can be. It is made of whole `steps` and divides `global`. Where it cannot do both, it
/// leaves `ragged` groups if those are allowed, and else gives up the steps.
pub fn fit_local_size(
    global: [u64; 3],
    mut room: u64,
    steps: [u64; 3],
    limits: [u64; 3],
    ragged: bool,
) -> [u64; 3] {
    std::array::from_fn(|dimension| {
        let (size, step) = (global[dimension].max(1), steps[dimension]);
        let later: u64 = steps[dimension + 1..].iter().product();
        let most = (room / later).min(limits[dimension]).clamp(1, size);
        let divides = |local: &u64| size.is_multiple_of(*local);
        let mut whole = (1..=most / step).rev().map(|count| count * step);
        let local = (whole.clone().find(divides))
            .or_else(|| whole.next().filter(|_| ragged && most < size))
            .or_else(|| (1..=most).rev().find(divides))
            .unwrap_or(1);
        room /= local;
        local
    })
}
