//! The library calls of generated code, for a system whose own C library has another calling
//! convention. The arithmetic is that of the crate `libm`, since MinGW's `fma` rounds twice.

use super::half::{from_half, to_half};
use std::ptr;

macro_rules! library_calls {
    ($($name:ident($($parameter:ident: $type:ty),*) -> $result:ty = $body:expr;)*) => {
        pub fn library_call(name: &str) -> Option<usize> {
            $(
                #[allow(unused_unsafe, reason = "only some take pointers")]
                unsafe extern "sysv64" fn $name($($parameter: $type),*) -> $result {
                    // SAFETY: the caller keeps the contract of the C function of this name.
                    unsafe { $body }
                }
            )*
            match name {
                $(stringify!($name) => Some($name as *const () as usize),)*
                _ => None,
            }
        }
    };
}

// A `half` travels in the low bits of a vector register, where a `float` with those bits would be.
library_calls! {
    memcpy(to: *mut u8, from: *const u8, bytes: usize) -> *mut u8 = memmove(to, from, bytes);
    memmove(to: *mut u8, from: *const u8, bytes: usize) -> *mut u8 = { to.copy_from(from, bytes); to };
    memset(to: *mut u8, byte: i32, bytes: usize) -> *mut u8 = { to.write_bytes(byte as u8, bytes); to };
    memcmp(a: *const u8, b: *const u8, bytes: usize) -> i32 =
        (*ptr::slice_from_raw_parts(a, bytes)).cmp(&*ptr::slice_from_raw_parts(b, bytes)) as i32;
    bcmp(a: *const u8, b: *const u8, bytes: usize) -> i32 = memcmp(a, b, bytes);
    fma(a: f64, b: f64, c: f64) -> f64 = libm::fma(a, b, c);
    fmaf(a: f32, b: f32, c: f32) -> f32 = libm::fmaf(a, b, c);
    fmod(a: f64, b: f64) -> f64 = libm::fmod(a, b);
    fmodf(a: f32, b: f32) -> f32 = libm::fmodf(a, b);
    sqrt(x: f64) -> f64 = x.sqrt();
    sqrtf(x: f32) -> f32 = x.sqrt();
    fmin(a: f64, b: f64) -> f64 = libm::fmin(a, b);
    fminf(a: f32, b: f32) -> f32 = libm::fminf(a, b);
    fmax(a: f64, b: f64) -> f64 = libm::fmax(a, b);
    fmaxf(a: f32, b: f32) -> f32 = libm::fmaxf(a, b);
    ldexp(x: f64, power: i32) -> f64 = libm::ldexp(x, power);
    ldexpf(x: f32, power: i32) -> f32 = libm::ldexpf(x, power);
    frexp(x: f64, power: *mut i32) -> f64 = { let parts = libm::frexp(x); *power = parts.1; parts.0 };
    frexpf(x: f32, power: *mut i32) -> f32 = { let parts = libm::frexpf(x); *power = parts.1; parts.0 };
    floor(x: f64) -> f64 = libm::floor(x);
    floorf(x: f32) -> f32 = libm::floorf(x);
    ceil(x: f64) -> f64 = libm::ceil(x);
    ceilf(x: f32) -> f32 = libm::ceilf(x);
    trunc(x: f64) -> f64 = libm::trunc(x);
    truncf(x: f32) -> f32 = libm::truncf(x);
    round(x: f64) -> f64 = libm::round(x);
    roundf(x: f32) -> f32 = libm::roundf(x);
    rint(x: f64) -> f64 = libm::rint(x);
    rintf(x: f32) -> f32 = libm::rintf(x);
    nearbyint(x: f64) -> f64 = libm::rint(x);
    nearbyintf(x: f32) -> f32 = libm::rintf(x);
    __extendhfsf2(half: f32) -> f32 = from_half(half.to_bits() as u16);
    __truncsfhf2(x: f32) -> f32 = __truncdfhf2(x.into());
    __truncdfhf2(x: f64) -> f32 = f32::from_bits(to_half(x).into());
    __powisf2(x: f32, power: i32) -> f32 = x.powi(power);
    __powidf2(x: f64, power: i32) -> f64 = x.powi(power);
    __divti3(a: i128, b: i128) -> i128 = a.checked_div(b).unwrap_or(a);
    __udivti3(a: u128, b: u128) -> u128 = a.checked_div(b).unwrap_or(a);
    __modti3(a: i128, b: i128) -> i128 = a.checked_rem(b).unwrap_or(0);
    __umodti3(a: u128, b: u128) -> u128 = a.checked_rem(b).unwrap_or(0);
    __multi3(a: i128, b: i128) -> i128 = a.wrapping_mul(b);
    __muloti4(a: i128, b: i128, overflow: *mut i32) -> i128 =
        { *overflow = a.checked_mul(b).is_none().into(); a.wrapping_mul(b) };
    __ashlti3(a: i128, bits: u32) -> i128 = a.wrapping_shl(bits);
    __ashrti3(a: i128, bits: u32) -> i128 = a.wrapping_shr(bits);
    __lshrti3(a: u128, bits: u32) -> u128 = a.wrapping_shr(bits);
    __fixsfti(x: f32) -> i128 = x as i128;
    __fixdfti(x: f64) -> i128 = x as i128;
    __fixunssfti(x: f32) -> u128 = x as u128;
    __fixunsdfti(x: f64) -> u128 = x as u128;
    __floattisf(a: i128) -> f32 = a as f32;
    __floattidf(a: i128) -> f64 = a as f64;
    __floatuntisf(a: u128) -> f32 = a as f32;
    __floatuntidf(a: u128) -> f64 = a as f64;
}
