//! What the tests need to know of the machine that they run on.

/// The values of `SORREL_CPU_LEVEL` that this processor can run, from the best down.
pub fn simd_levels() -> Vec<&'static str> {
    #[cfg(target_arch = "x86_64")]
    let levels = [
        ("avx512", is_x86_feature_detected!("avx512vl")),
        ("avx2", is_x86_feature_detected!("avx2")),
        (LOWEST_LEVEL, true),
    ];
    #[cfg(target_arch = "aarch64")]
    let levels =
        [("armv8.2", std::arch::is_aarch64_feature_detected!("dotprod")), (LOWEST_LEVEL, true)];
    levels.into_iter().filter(|level| level.1).map(|level| level.0).collect()
}

pub const LOWEST_LEVEL: &str = if cfg!(target_arch = "aarch64") { "neon" } else { "sse4.2" };

#[cfg(unix)]
pub fn page_size() -> usize {
    // SAFETY: `sysconf` has no preconditions.
    unsafe { libc::sysconf(libc::_SC_PAGESIZE) as usize }
}
