//! The functions that generated code may call. Nothing is looked up in the application.

#[cfg(windows)]
mod converted;
#[cfg(any(windows, test))]
mod half;

#[cfg(windows)]
use converted::library_call;

#[cfg(not(windows))]
macro_rules! library_calls {
    ($($name:ident)*) => {
        fn library_call(name: &str) -> Option<usize> {
            #[allow(clashing_extern_declarations, reason = "only their addresses are taken")]
            unsafe extern "C" {
                $(fn $name();)*
            }
            match name {
                $(stringify!($name) => Some($name as *const () as usize),)*
                _ => None,
            }
        }
    };
}

// What LLVM calls where the lowest level of processor that we serve has no instruction.
#[cfg(not(windows))]
library_calls! {
    memcpy memmove memset memcmp bcmp
    fma fmaf fmod fmodf sqrt sqrtf fmin fminf fmax fmaxf ldexp ldexpf frexp frexpf
    floor floorf ceil ceilf trunc truncf round roundf rint rintf nearbyint nearbyintf
    __extendhfsf2 __truncsfhf2 __truncdfhf2 __powisf2 __powidf2
    __divti3 __udivti3 __modti3 __umodti3 __multi3 __muloti4 __ashlti3 __ashrti3 __lshrti3
    __fixsfti __fixdfti __fixunssfti __fixunsdfti __floattisf __floattidf __floatuntisf __floatuntidf
}

pub fn find(name: &[u8]) -> Option<usize> {
    let name = str::from_utf8(name).ok()?;
    crate::fibers::symbol(name)
        .or_else(|| crate::check::symbol(name))
        .or_else(|| library_call(name))
}
