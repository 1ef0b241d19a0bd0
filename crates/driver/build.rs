fn main() {
    // Threads, fork handlers and compiled kernels outlive a loader's `dlclose`. On Windows, the
    // library pins itself.
    if std::env::var_os("CARGO_CFG_UNIX").is_some() {
        println!("cargo::rustc-cdylib-link-arg=-Wl,-z,nodelete");
    }
}
