//! The display driver's PTX compiler, through the API of `nvPTXCompiler.h`.
//!
//! The driver API compiles only under a context, which takes half a gigabyte of some GPU, and all of
//! one that is in exclusive mode. The library behind it needs neither a context nor a GPU.

use crate::{Handle, Unavailable, fetch, functions, identity, open_library};
use sorrel_sys::sync::LazyLock;
use std::ffi::{CStr, CString, c_char, c_int, c_uint};

functions! {
    struct Functions;
    version = c"nvPTXCompilerGetVersion"(*mut c_uint, *mut c_uint);
    create = c"nvPTXCompilerCreate"(*mut Handle, usize, *const c_char);
    destroy = c"nvPTXCompilerDestroy"(*mut Handle);
    compile = c"nvPTXCompilerCompile"(Handle, c_int, *const *const c_char);
    cubin_bytes = c"nvPTXCompilerGetCompiledProgramSize"(Handle, *mut usize);
    cubin = c"nvPTXCompilerGetCompiledProgram"(Handle, *mut u8);
    log_bytes = c"nvPTXCompilerGetErrorLogSize"(Handle, *mut usize);
    log = c"nvPTXCompilerGetErrorLog"(Handle, *mut u8);
    report_bytes = c"nvPTXCompilerGetInfoLogSize"(Handle, *mut usize);
    report = c"nvPTXCompilerGetInfoLog"(Handle, *mut u8);
}

pub struct PtxCompiler(Functions);

#[derive(Debug, thiserror::Error)]
#[error("NVIDIA's PTX compiler refused the program with error {status}\n{log}")]
pub struct Refusal {
    status: c_uint,
    log: String,
}

impl PtxCompiler {
    pub fn get() -> Result<&'static Self, &'static Unavailable> {
        static COMPILER: LazyLock<Result<PtxCompiler, Unavailable>> = LazyLock::new(|| {
            Functions::resolve(&*open_library("libnvidia-ptxjitcompiler.so.1")?).map(PtxCompiler)
        });
        COMPILER.as_ref()
    }

    /// The [`crate::Driver::identity`] of the driver that it belongs to.
    pub fn identity(&self) -> String {
        let (mut major, mut minor) = (0, 0);
        // SAFETY: both results go to locals.
        unsafe { (self.0.version)(&mut major, &mut minor) };
        identity((major * 1000 + minor * 10) as c_int)
    }

    /// A cubin, and what the compiler has to say of it. The options are those of `ptxas`.
    pub fn compile(&self, ptx: &str, options: &[String]) -> Result<(Vec<u8>, String), Refusal> {
        let text = |text: &str| CString::new(text).unwrap_or_default();
        let (ptx, options) = (text(ptx), options.iter().map(|it| text(it)).collect::<Vec<_>>());
        let options: Vec<_> = options.iter().map(|it| it.as_ptr()).collect();
        let api = &self.0;
        // SAFETY: the texts are C strings that outlive the handle, each result gets the room that
        // the compiler asks for and a byte for a closing zero, and the handle is destroyed last.
        unsafe {
            let mut handle = fetch(|handle| (api.create)(handle, ptx.count_bytes(), ptx.as_ptr()))
                .map_err(|status| Refusal { status: status.0, log: String::new() })?;
            let cubin = (api.compile)(handle, options.len() as c_int, options.as_ptr()).result();
            let cubin = cubin.and_then(|()| {
                let mut cubin = vec![0; fetch(|bytes| (api.cubin_bytes)(handle, bytes))?];
                (api.cubin)(handle, cubin.as_mut_ptr()).result().map(|()| cubin)
            });
            let (size, read) = if cubin.is_ok() {
                (api.report_bytes, api.report)
            } else {
                (api.log_bytes, api.log)
            };
            let log = fetch(|bytes| size(handle, bytes)).map_or(String::new(), |bytes| {
                let mut log = vec![0; bytes + 1];
                read(handle, log.as_mut_ptr());
                CStr::from_bytes_until_nul(&log).unwrap_or_default().to_string_lossy().into_owned()
            });
            (api.destroy)(&mut handle);
            match cubin {
                Ok(cubin) => Ok((cubin, log)),
                Err(status) => Err(Refusal { status: status.0, log }),
            }
        }
    }
}
