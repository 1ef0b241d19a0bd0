fn main() {
    // Threads, fork handlers and compiled kernels outlive a loader's `dlclose`.
    println!("cargo::rustc-cdylib-link-arg=-Wl,-z,nodelete");
}
