//! Copies and fills, on all cores when they are large.

use crate::Cpu;
use crate::arch::{CACHE_LINE, finish_streaming, stream_line};
use crate::pool::{Claims, Pool};
use crate::tuning::{BYTES_PER_NANOSECOND, PIECE, ROW_NANOSECONDS};
use sorrel_runtime::device::{HostAddress, Operation, Place, Strided};

/// Every pattern's length divides this.
const PERIOD: usize = 128;

pub struct Transfer<'a> {
    source: Source<'a>,
    to: Strided<HostAddress>,
    extent: [u64; 3],
}

enum Source<'a> {
    Memory(Strided<HostAddress>),
    Pattern(&'a [u8]),
}

impl<'a> Transfer<'a> {
    /// `None` if the operation is no copy or fill of mapped memory.
    pub fn of(operation: &Operation<'a>) -> Option<Self> {
        let rect = |side: Strided<Place>| Some(side.at(side.start.host_address()?));
        let row = |start: Place| start.host_address().map(Strided::row);
        let (source, to, extent) = match *operation {
            Operation::Copy { from, to, bytes } => {
                (Source::Memory(row(from)?), row(to)?, [bytes, 1, 1])
            }
            Operation::CopyRect { from, to, extent } => {
                (Source::Memory(rect(from)?), rect(to)?, extent)
            }
            Operation::Fill { to, bytes, pattern } => {
                (Source::Pattern(pattern), row(to)?, [bytes, 1, 1])
            }
            Operation::FillRect { to, extent, pattern } => {
                (Source::Pattern(pattern), rect(to)?, extent)
            }
            _ => return None,
        };
        Some(Self { source, to, extent })
    }

    /// About how long one core takes.
    pub fn nanoseconds(&self) -> u64 {
        let [width, height, depth] = self.extent;
        height * depth * (width / BYTES_PER_NANOSECOND + ROW_NANOSECONDS)
    }

    /// # Safety
    ///
    /// The boxes are valid memory, and do not overlap.
    pub unsafe fn run(&self, cpu: &Cpu) {
        let [width, height, depth] = self.extent;
        let sides = if matches!(self.source, Source::Memory(_)) { 2 } else { 1 };
        let streaming = width >= 1024 && cpu.outgrows_caches(sides * width * height * depth);
        let pieces = width.div_ceil(PIECE);
        let run = |units: std::ops::Range<u64>| {
            let mut unit = units.start;
            while unit < units.end {
                let (row, piece) = (unit / pieces, unit % pieces);
                let taken = (pieces - piece).min(units.end - unit);
                let (start, end) = (piece * PIECE, width.min((piece + taken) * PIECE));
                let at = |side: &Strided<HostAddress>| {
                    let row_start = row / height * side.slice_pitch + row % height * side.row_pitch;
                    side.start.offset(row_start + start).as_ptr()
                };
                let (to, bytes) = (at(&self.to), (end - start) as usize);
                // SAFETY: these bytes lie in one row of each box, and no other unit covers them.
                unsafe {
                    match &self.source {
                        Source::Memory(from) if streaming => stream_copy(at(from), to, bytes),
                        Source::Memory(from) => to.copy_from(at(from), bytes),
                        Source::Pattern(pattern) => fill(pattern, to, bytes, streaming),
                    }
                }
                unit += taken;
            }
            if streaming {
                finish_streaming();
            }
        };
        let (all, expected) = (0..pieces * height * depth, self.nanoseconds());
        if Pool::is_small(expected) {
            return run(all);
        }
        let work = |claims: &mut Claims| claims.for_each(run);
        Pool::get().run(&cpu.units, all, Some(expected), work, &work);
    }
}

pub fn clear(memory: &mut [u8], cpu: &Cpu) {
    let (to, extent) =
        (Strided::row(HostAddress::of(memory.as_mut_ptr())), [memory.len() as u64, 1, 1]);
    // SAFETY: the one row is `memory`.
    unsafe { Transfer { source: Source::Pattern(&[0]), to, extent }.run(cpu) }
}

/// The bytes before the first whole cache line of the destination, and those in whole lines.
fn lines(to: *mut u8, bytes: usize) -> (usize, usize) {
    let head = to.align_offset(CACHE_LINE).min(bytes);
    (head, (bytes - head) / CACHE_LINE * CACHE_LINE)
}

/// # Safety
///
/// Both are valid for `bytes`, and do not overlap.
unsafe fn stream_copy(from: *const u8, to: *mut u8, bytes: usize) {
    let (head, body) = lines(to, bytes);
    let tail = head + body;
    // SAFETY: head, body and tail make up `bytes`, and the body starts on a line.
    unsafe {
        to.copy_from(from, head);
        for offset in (head..tail).step_by(CACHE_LINE) {
            stream_line(from.add(offset), to.add(offset));
        }
        to.add(tail).copy_from(from.add(tail), bytes - tail);
    }
}

/// # Safety
///
/// `to` is valid for `bytes`.
unsafe fn fill(pattern: &[u8], to: *mut u8, bytes: usize, streaming: bool) {
    if !streaming && pattern.iter().all(|&byte| byte == pattern[0]) {
        // SAFETY: as the caller promises.
        return unsafe { to.write_bytes(pattern[0], bytes) };
    }
    let repeated: [u8; PERIOD + CACHE_LINE] =
        std::array::from_fn(|at| pattern[at & (pattern.len() - 1)]);
    let line_at = |offset: usize| repeated[offset % PERIOD..].as_ptr();
    let (head, body) = lines(to, bytes);
    let tail = head + body;
    // SAFETY: head, body and tail make up `bytes`, the body starts on a line, and `repeated` has a
    // whole line after each phase of the pattern.
    unsafe {
        to.copy_from(line_at(0), head);
        for offset in (head..tail).step_by(CACHE_LINE) {
            if streaming {
                stream_line(line_at(offset), to.add(offset));
            } else {
                to.add(offset).copy_from_nonoverlapping(line_at(offset), CACHE_LINE);
            }
        }
        to.add(tail).copy_from(line_at(tail), bytes - tail);
    }
}

#[cfg(test)]
mod tests {
    use super::{fill, stream_copy};

    #[test]
    fn fills_and_streaming_copies_write_their_bytes_alone_at_any_alignment() {
        let source: Vec<u8> = (1..=255).cycle().take(512).collect();
        for (start, bytes) in (0..70).flat_map(|start| [(start, 0), (start, 128), (start, 384)]) {
            let written = |write: &dyn Fn(*mut u8), expected: Vec<u8>| {
                let mut memory = vec![0; 512];
                write(memory[start..].as_mut_ptr());
                assert_eq!(
                    memory,
                    [vec![0; start], expected, vec![0; 512 - start - bytes]].concat()
                );
            };
            // SAFETY: both sides have room for `bytes`.
            written(
                &|to| unsafe { stream_copy(source.as_ptr(), to, bytes) },
                source[..bytes].to_vec(),
            );
            for (length, streaming) in [(1, false), (4, true), (16, false), (128, true)] {
                let pattern = &source[..length];
                // SAFETY: there is room for `bytes`.
                written(
                    &|to| unsafe { fill(pattern, to, bytes, streaming) },
                    pattern.repeat(bytes / length),
                );
            }
        }
    }
}
