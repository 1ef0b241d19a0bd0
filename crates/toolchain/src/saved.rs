//! Entries of the cache that are no job's output: what a device has found out, or compiled itself.
//!
//! A key is any value. It counts together with the builds of the driver and the compiler.

use crate::cache::Key;
use crate::installation::toolchain;
use crate::service::cache;
use serde::Serialize;
use serde::de::DeserializeOwned;
use sorrel_sys::isolation;

fn hashed(key: &impl Serialize) -> Option<Key> {
    Some(blake3::hash(&postcard::to_stdvec(&(toolchain(), key)).ok()?))
}

pub fn load<T: DeserializeOwned>(key: &impl Serialize) -> Option<T> {
    let (cache, key) = (cache()?, hashed(key)?);
    postcard::from_bytes(&isolation::run(|| cache.load(&key)).ok()??).ok()
}

/// A value that cannot be stored is only worked out again.
pub fn store(key: &impl Serialize, value: &impl Serialize) {
    if let (Some(cache), Some(key), Ok(bytes)) = (cache(), hashed(key), postcard::to_stdvec(value))
    {
        let _ = isolation::run(|| cache.store(&key, &bytes));
    }
}
