//! How jobs and their outputs travel between the driver and the compiler.
//!
//! The driver starts `sorrel-compiler` with no arguments and a socket as its standard input. Each
//! message is [`FINGERPRINT`], a 64-bit length and a `postcard` value. A compiler works on one job
//! at a time.

use crate::job::{Job, Output};
use serde::Serialize;
use serde::de::DeserializeOwned;
use sorrel_sys::parent::Parent;
use std::io::{self, Read};
use std::time::Duration;

/// A compiler with nothing to do ends after this long. That returns its memory, and frees an
/// application that waits for all its children.
pub const IDLE_LIMIT: Duration = Duration::from_secs(10);

/// Differs between two builds whose wire types or memory layouts may differ.
pub const FINGERPRINT: u64 = {
    let hash = fold(0xcbf2_9ce4_8422_2325, include_bytes!("job.rs"));
    let hash = fold(hash, include_bytes!("metadata.rs"));
    let hash = fold(hash, include_bytes!("options.rs"));
    let hash = fold(hash, include_bytes!("features.rs"));
    let hash = fold(hash, include_bytes!("target.rs"));
    let hash = fold(hash, include_bytes!("targets/cpu.rs"));
    let hash = fold(hash, include_bytes!("targets/vulkan.rs"));
    let hash = fold(hash, include_bytes!("shader.rs"));
    let hash = fold(hash, include_bytes!("check.rs"));
    let hash = fold(hash, include_bytes!("ranges.rs"));
    let hash = fold(hash, include_bytes!("ranges/interval.rs"));
    let hash = fold(hash, include_bytes!("text.rs"));
    let hash = fold(hash, include_bytes!("work_item.rs"));
    fold(hash, include_bytes!("abi.rs"))
};

/// FNV-1a, which unlike BLAKE3 can run at compile time.
const fn fold(mut hash: u64, mut bytes: &[u8]) -> u64 {
    while let [byte, rest @ ..] = bytes {
        hash = (hash ^ *byte as u64).wrapping_mul(0x100_0000_01b3);
        bytes = rest;
    }
    hash
}

/// The compiler's main loop: answers the jobs on standard input until the driver hangs up.
///
/// The process exits as soon as that happens, even in the middle of a job, so that no compiler
/// outlives its application.
pub fn serve(mut compile: impl FnMut(Job) -> Output) -> io::Result<()> {
    let mut driver = Parent::connect()?;
    // Where threads are refused, the loop below still ends after the job in hand.
    let _ = driver.exit_on_hang_up();
    while driver.has_sent(IDLE_LIMIT)? {
        let job = receive(&mut driver)?;
        driver.send(&frame(&compile(job))?)?;
    }
    Ok(())
}

/// The bytes of one message.
pub fn frame(message: &impl Serialize) -> io::Result<Vec<u8>> {
    let header = [FINGERPRINT.to_le_bytes(), [0; 8]].concat();
    let mut bytes = postcard::to_extend(message, header).map_err(io::Error::other)?;
    let length = bytes.len() as u64 - 16;
    bytes[8..16].copy_from_slice(&length.to_le_bytes());
    Ok(bytes)
}

/// Reads one message.
pub fn receive<T: DeserializeOwned>(stream: &mut impl Read) -> io::Result<T> {
    let mut header = [[0; 8]; 2];
    stream.read_exact(header.as_flattened_mut())?;
    let [fingerprint, length] = header.map(u64::from_le_bytes);
    if fingerprint != FINGERPRINT {
        return Err(io::Error::other("libsorrel.so and sorrel-compiler are from different builds"));
    }
    let mut body = Vec::with_capacity(length.min(1 << 24) as usize);
    if stream.take(length).read_to_end(&mut body)? as u64 != length {
        return Err(io::ErrorKind::UnexpectedEof.into());
    }
    postcard::from_bytes(&body).map_err(io::Error::other)
}
