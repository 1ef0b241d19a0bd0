//! Has NVIDIA's driver compile PTX here, where the build's limits apply and its result is cached.

use super::error::CudaError;
use sorrel_libcuda::{Driver, Handle, INPUT_PTX, JitOption, Status, fetch};
use sorrel_protocol::job::Effort;
use sorrel_sys::sync::Mutex;
use std::collections::BTreeMap;
use std::ffi::CStr;

/// The driver compiles for the GPU of the current context. `None` if there is no such GPU, or if it
/// is in a mode that admits only one process.
fn context(sm: u32) -> Option<(&'static Driver, Handle)> {
    static CONTEXTS: Mutex<BTreeMap<u32, Option<Handle>>> = Mutex::new(BTreeMap::new());
    let driver = Driver::get().ok()?;
    let context = *CONTEXTS.lock().entry(sm).or_insert_with(|| {
        let device = driver.devices().into_iter().find(|&it| driver.architecture(it) == Ok(sm))?;
        // SAFETY: `fetch` passes a valid place.
        fetch(|context| unsafe { (driver.retain_context)(context, device) }).ok()
    });
    Some((driver, context?))
}

/// Starts the driver, which takes longer than most builds, while LLVM works.
pub fn start(sm: u32) {
    let _ = std::thread::Builder::new().spawn(move || context(sm));
}

/// A cubin, or `None` if the application's own process will have to make it.
pub fn compile(ptx: &str, sm: u32, effort: Effort) -> Result<Option<Vec<u8>>, CudaError> {
    let Some((driver, context)) = context(sm) else { return Ok(None) };
    let (text, mut log) = ([ptx.as_bytes(), &[0]].concat(), vec![0u8; 16 << 10]);
    let options = [JitOption::ErrorLog, JitOption::ErrorLogBytes, JitOption::OptimisationLevel];
    let level = if effort == Effort::Full { 4 } else { 1 };
    let mut values = [log.as_mut_ptr() as usize, log.len() - 1, level];
    // SAFETY: each option has its value, the values and the log outlive the link, the text ends in
    // a zero byte, and the cubin is copied before the link that owns it is destroyed.
    let cubin = unsafe {
        (driver.push_context)(context);
        let link =
            fetch(|link| (driver.create_link)(3, options.as_ptr(), values.as_mut_ptr(), link));
        let cubin = link.and_then(|link| {
            let (mut start, mut length) = (std::ptr::null(), 0);
            let added = (driver.add_to_link)(
                link,
                INPUT_PTX,
                text.as_ptr(),
                text.len(),
                c"program".as_ptr(),
                0,
                0,
                0,
            );
            let linked = added
                .result()
                .and_then(|()| (driver.complete_link)(link, &mut start, &mut length).result());
            let cubin = linked.map(|()| std::slice::from_raw_parts(start, length).to_vec());
            (driver.destroy_link)(link);
            cubin
        });
        (driver.pop_context)(&mut Handle::default());
        cubin
    };
    cubin.map(Some).map_err(|status: Status| {
        let log = CStr::from_bytes_until_nul(&log).unwrap_or_default().to_string_lossy();
        CudaError::Refused { status: driver.describe(status), log: log.into_owned() }
    })
}
