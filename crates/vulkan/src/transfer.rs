//! Copies and fills.
//!
//! The device cannot reach *pageable* memory, which is all that it has not allocated. Every access
//! to that is over when `submit` returns, so the order of submission is the order of the accesses.
//! Its bytes pass through staging memory in pieces, one of which the host moves while the device
//! moves another. Where the other side is mapped, the host copies them in one step.

use crate::memory::{Memory, Position, Staging};
use crate::timeline::{Batch, Recorder};
use ash::vk::{self, PipelineStageFlags as Stage};
use sorrel_runtime::device::{HostAddress, Operation, Place, Strided};
use sorrel_runtime::{Result, error};
use std::collections::VecDeque;
use std::ops::RangeInclusive;

/// A staged copy has at least four pieces within these bounds, so that most of the two sides' work
/// overlaps. A smaller piece would take less time than its submission.
const PIECE_BYTES: RangeInclusive<u64> = 256 << 10..=4 << 20;
/// Two keep both sides busy, and a third absorbs their jitter.
const PIECES_IN_FLIGHT: usize = 3;
/// From here on, waking the host's other cores gains more than it costs.
const PARALLEL_BYTES: u64 = 512 << 10;
/// From here on, a write to mapped memory waits for earlier commands rather than copy twice.
const WORTH_WAITING_BYTES: u64 = 1 << 20;
/// The rows in one of Vulkan's commands. The validation layer's time grows with its square.
const ROWS_AT_ONCE: usize = 128;
/// A long pattern is repeated to this length on the host, and doubled from there by the device.
const SEED_BYTES: u64 = 64 << 10;

// Guesses at the device's time, which only decide when a batch is submitted.
const BYTES_PER_NANOSECOND: u64 = 16;
const ROW_NANOSECONDS: u64 = 1000;
/// A batch is cut short here, for the watchdog's sake. A card on one lane of the bus takes thirty
/// times the guess.
const LONGEST_BATCH_NANOSECONDS: u64 = 10_000_000;
/// So is a row that would fill a batch.
const LONGEST_ROW_BYTES: u64 = 128 << 20;

type Extent = [u64; 3];

#[derive(Clone, Copy)]
enum Side {
    Reached(Position),
    Pageable(HostAddress),
}

fn offset_of<T>(side: &Strided<T>, [x, y, z]: Extent) -> u64 {
    x + y * side.row_pitch + z * side.slice_pitch
}

fn packed<T>(start: T, [width, height, _]: Extent) -> Strided<T> {
    Strided { start, row_pitch: width, slice_pitch: width * height }
}

fn rows([_, height, depth]: Extent) -> impl Iterator<Item = Extent> {
    (0..depth).flat_map(move |z| (0..height).map(move |y| [0, y, z]))
}

/// The same box with longer rows, where rows and slices follow each other on both sides.
fn merged<A, B>(a: &Strided<A>, b: &Strided<B>, extent: Extent) -> Extent {
    let [width, height, depth] = extent;
    let rows_follow = height == 1 || [a.row_pitch, b.row_pitch] == [width; 2];
    let slices_follow = depth == 1 || [a.slice_pitch, b.slice_pitch] == [width * height; 2];
    match (rows_follow, slices_follow) {
        (true, true) => [width * height * depth, 1, 1],
        (true, false) => [width * height, 1, depth],
        (false, _) => extent,
    }
}

/// The origin and the extent of boxes of at most `most` bytes that cover `extent`.
fn pieces(extent: Extent, most: u64) -> impl Iterator<Item = (Extent, Extent)> {
    let [width, height, _] = extent;
    let step = [most, (most / width).max(1), (most / (width * height)).max(1)];
    let starts = move |axis: usize| (0..extent[axis]).step_by(step[axis] as usize);
    let planes = starts(2).flat_map(move |z| starts(1).map(move |y| (y, z)));
    planes.flat_map(move |(y, z)| starts(0).map(move |x| [x, y, z])).map(move |origin| {
        (origin, std::array::from_fn(|axis| step[axis].min(extent[axis] - origin[axis])))
    })
}

fn piece_bytes(extent: Extent) -> u64 {
    let quarter = (extent.iter().product::<u64>() / 4).next_multiple_of(4096);
    quarter.clamp(*PIECE_BYTES.start(), *PIECE_BYTES.end())
}

/// The start and the length of each part of a row.
fn parts(bytes: u64) -> impl Iterator<Item = (u64, u64)> {
    let starts = (0..bytes).step_by(LONGEST_ROW_BYTES as usize);
    starts.map(move |start| (start, LONGEST_ROW_BYTES.min(bytes - start)))
}

/// The shortest pattern that fills with the same bytes.
fn shortest(mut pattern: &[u8]) -> &[u8] {
    while let (first, second) = pattern.split_at(pattern.len() / 2)
        && first == second
    {
        pattern = first;
    }
    pattern
}

/// Every method needs its boxes to be valid, and not to overlap, until the batch has ended.
impl Recorder<'_> {
    fn side(&self, side: Strided<Place>, extent: Extent) -> Result<Side> {
        if let Some(memory) = Memory::of(self.vulkan.context, side.start) {
            return Ok(Side::Reached(memory.start().offset(side.start.offset)));
        }
        let foreign = || error!(InvalidValue, "the memory is another device's");
        let address = side.start.host_address().ok_or_else(foreign)?;
        let span = offset_of(&side, [extent[0], extent[1] - 1, extent[2] - 1]);
        let mapped = self.vulkan.pool.find_mapped(address, span);
        Ok(mapped.map_or(Side::Pageable(address), Side::Reached))
    }

    /// # Safety
    ///
    /// See the block.
    pub unsafe fn copy(
        &mut self,
        from: Strided<Place>,
        to: Strided<Place>,
        extent: Extent,
    ) -> Result<()> {
        let sides = (self.side(from, extent)?, self.side(to, extent)?);
        let extent = merged(&from, &to, extent);
        let is_large = extent.iter().product::<u64>() >= WORTH_WAITING_BYTES;
        // SAFETY: as the caller promises, and the host touches the device's memory only when idle.
        unsafe {
            let (source, destination) = match sides {
                (Side::Reached(source), Side::Reached(destination)) => {
                    return self.copy_on_device(from.at(source), to.at(destination), extent);
                }
                (Side::Pageable(source), Side::Reached(destination)) => match destination.host {
                    Some(mapped) if is_large || self.is_idle()? => (source, mapped),
                    _ => return self.upload(from.at(source), to.at(destination), extent),
                },
                (Side::Reached(source), Side::Pageable(destination)) => match source.host {
                    Some(mapped) => (mapped, destination),
                    None => return self.download(from.at(source), to.at(destination), extent),
                },
                (Side::Pageable(source), Side::Pageable(destination)) => (source, destination),
            };
            self.finish()?;
            self.copy_on_host(from.at(source), to.at(destination), extent)
        }
    }

    unsafe fn copy_on_host(
        &self,
        from: Strided<HostAddress>,
        to: Strided<HostAddress>,
        extent: Extent,
    ) -> Result<()> {
        if extent.iter().product::<u64>() >= PARALLEL_BYTES
            && let Some(host) = &*self.vulkan.context.host
        {
            let (from, to) =
                (from.at(Place::start_of(&from.start)), to.at(Place::start_of(&to.start)));
            // SAFETY: as the caller promises.
            return unsafe { host.execute(&Operation::CopyRect { from, to, extent }) };
        }
        for row in rows(extent) {
            let [from, to] = [from, to].map(|side| side.start.offset(offset_of(&side, row)));
            // SAFETY: as the caller promises.
            unsafe { to.as_ptr().copy_from(from.as_ptr(), extent[0] as usize) };
        }
        Ok(())
    }

    unsafe fn copy_on_device(
        &mut self,
        from: Strided<Position>,
        to: Strided<Position>,
        extent: Extent,
    ) -> Result<()> {
        let done = match extent {
            // SAFETY: as the caller promises.
            [bytes, 1, 1] => unsafe { self.copy_by_shader(from.start, to.start, bytes) }?,
            _ => 0,
        };
        self.batch()?.nanoseconds += done / BYTES_PER_NANOSECOND;
        if done == extent[0] {
            return Ok(());
        }
        let region = |row| vk::BufferCopy {
            src_offset: from.start.offset + offset_of(&from, row) + done,
            dst_offset: to.start.offset + offset_of(&to, row) + done,
            size: extent[0] - done,
        };
        // SAFETY: as the caller promises.
        unsafe { self.copy_regions([from.start.buffer, to.start.buffer], rows(extent).map(region)) }
    }

    /// The copies follow all earlier commands, and have no order among themselves.
    unsafe fn copy_regions(
        &mut self,
        [from, to]: [vk::Buffer; 2],
        regions: impl Iterator<Item = vk::BufferCopy>,
    ) -> Result<()> {
        let cut = |whole: vk::BufferCopy| {
            parts(whole.size).map(move |(start, size)| vk::BufferCopy {
                src_offset: whole.src_offset + start,
                dst_offset: whole.dst_offset + start,
                size,
            })
        };
        let (api, mut regions) = (self.vulkan.api(), regions.flat_map(cut).peekable());
        let mut is_ordered = false;
        while regions.peek().is_some() {
            let batch = self.batch_with_time()?;
            if !std::mem::replace(&mut is_ordered, true) || batch.is_empty() {
                batch.order(api, Stage::TRANSFER);
            }
            let mut some = Vec::new();
            while some.len() < ROWS_AT_ONCE
                && batch.nanoseconds < LONGEST_BATCH_NANOSECONDS
                && let Some(region) = regions.next()
            {
                batch.nanoseconds += ROW_NANOSECONDS + region.size / BYTES_PER_NANOSECOND;
                some.push(region);
            }
            // SAFETY: as the caller promises, and the batch had time for at least one region.
            unsafe { api.cmd_copy_buffer(batch.commands(), from, to, &some) };
        }
        Ok(())
    }

    /// A batch that is under [`LONGEST_BATCH_NANOSECONDS`].
    fn batch_with_time(&mut self) -> Result<&mut Batch> {
        self.submit_if(|batch| batch.nanoseconds >= LONGEST_BATCH_NANOSECONDS)?;
        self.batch()
    }

    unsafe fn upload(
        &mut self,
        from: Strided<HostAddress>,
        to: Strided<Position>,
        whole: Extent,
    ) -> Result<()> {
        let mut in_flight = VecDeque::new();
        for (origin, extent) in pieces(whole, piece_bytes(whole)) {
            if origin != [0; 3] {
                in_flight.push_back(self.submit()?);
            }
            if let Some(oldest) = take_if_full(&mut in_flight) {
                self.timeline.wait_for_submitted(oldest)?;
            }
            let Staging { memory, host } = Staging::new(self.vulkan, extent.iter().product())?;
            let from = from.at(from.start.offset(offset_of(&from, origin)));
            let to = to.at(to.start.offset(offset_of(&to, origin)));
            let staged = packed(memory.start(), extent);
            // SAFETY: the piece lies in both boxes, and the staging memory has room for it.
            let copied = unsafe {
                self.copy_on_host(from, staged.at(host), extent)?;
                self.copy_on_device(staged, to, merged(&staged, &to, extent))
            };
            self.hold(memory);
            copied?;
        }
        Ok(())
    }

    unsafe fn download(
        &mut self,
        from: Strided<Position>,
        to: Strided<HostAddress>,
        whole: Extent,
    ) -> Result<()> {
        let (mut left, mut in_flight) = (pieces(whole, piece_bytes(whole)), VecDeque::new());
        let mut run = || loop {
            while in_flight.len() < PIECES_IN_FLIGHT
                && let Some((origin, extent)) = left.next()
            {
                let staging = Staging::new(self.vulkan, extent.iter().product())?;
                let from = from.at(from.start.offset(offset_of(&from, origin)));
                let staged = packed(staging.memory.start(), extent);
                // SAFETY: the piece lies in the box, and the staging memory has room for it.
                let copied =
                    unsafe { self.copy_on_device(from, staged, merged(&from, &staged, extent)) };
                in_flight.push_back((staging, origin, extent, copied.and_then(|()| self.submit())));
            }
            let Some((staging, origin, extent, number)) = in_flight.front() else { return Ok(()) };
            self.timeline.wait_for_submitted(number.clone()?)?;
            let to = to.at(to.start.offset(offset_of(&to, *origin)));
            // SAFETY: the piece lies in the box, and the device has written it.
            unsafe { self.copy_on_host(packed(staging.host, *extent), to, *extent) }?;
            in_flight.pop_front();
        };
        let outcome = run();
        // After an error, the device may yet write to these.
        in_flight.into_iter().for_each(|(staging, ..)| self.hold(staging.memory));
        outcome
    }

    /// # Safety
    ///
    /// See the block.
    pub unsafe fn fill(
        &mut self,
        to: Strided<Place>,
        extent: Extent,
        pattern: &[u8],
    ) -> Result<()> {
        let Side::Reached(start) = self.side(to, extent)? else {
            return Err(error!(
                InvalidValue,
                "the device cannot fill memory that it does not reach"
            ));
        };
        let extent = merged(&to, &to, extent);
        let from_first_row = rows(extent).skip(1).map(|row| vk::BufferCopy {
            src_offset: start.offset,
            dst_offset: start.offset + offset_of(&to, row),
            size: extent[0],
        });
        // SAFETY: as the caller promises, and no row overlaps the first.
        unsafe {
            self.fill_row(start, extent[0], shortest(pattern))?;
            self.copy_regions([start.buffer; 2], from_first_row)
        }
    }

    /// Vulkan fills with one aligned word. Other bytes are copied from staging memory.
    unsafe fn fill_row(&mut self, to: Position, bytes: u64, pattern: &[u8]) -> Result<()> {
        let from_phase = |phase: u64| pattern.iter().copied().cycle().skip(phase as usize % 128);
        let head = match pattern.len() {
            ..=4 => to.offset.wrapping_neg() % 4,
            _ => SEED_BYTES,
        };
        let head = head.min(bytes);
        // SAFETY: each step writes a part of the row, which does not overlap the part that it reads.
        unsafe {
            self.write(to, &from_phase(0).take(head as usize).collect::<Vec<_>>())?;
            let mut done = head;
            if pattern.len() <= 4 {
                let words = (bytes - head) / 4 * 4;
                let word = from_phase(head).take(4).collect::<Vec<_>>();
                self.fill_words(to.offset(head), words, [word[0], word[1], word[2], word[3]])?;
                done += words;
                return self.write(to.offset(done), &word[..(bytes - done) as usize]);
            }
            while done < bytes {
                let more = done.min(bytes - done);
                self.copy_on_device(Strided::row(to), Strided::row(to.offset(done)), [more, 1, 1])?;
                done += more;
            }
        }
        Ok(())
    }

    unsafe fn fill_words(&mut self, to: Position, bytes: u64, word: [u8; 4]) -> Result<()> {
        for (start, bytes) in parts(bytes) {
            let (api, to) = (self.vulkan.api(), to.offset(start));
            let batch = self.batch_with_time()?;
            batch.order(api, Stage::TRANSFER);
            batch.nanoseconds += ROW_NANOSECONDS + bytes / BYTES_PER_NANOSECOND;
            let word = u32::from_le_bytes(word);
            // SAFETY: as the caller promises, with an offset and a size that are whole words.
            unsafe { api.cmd_fill_buffer(batch.commands(), to.buffer, to.offset, bytes, word) };
        }
        Ok(())
    }

    /// # Safety
    ///
    /// See the block.
    pub unsafe fn write(&mut self, to: Position, bytes: &[u8]) -> Result<()> {
        if bytes.is_empty() {
            return Ok(());
        }
        let from = Strided::row(HostAddress::of(bytes.as_ptr()));
        // SAFETY: as the caller promises, and the slice is only read.
        unsafe { self.upload(from, Strided::row(to), [bytes.len() as u64, 1, 1]) }
    }

    /// # Safety
    ///
    /// See the block. `bytes` is not empty.
    pub unsafe fn read(&mut self, from: Position, bytes: &mut [u8]) -> Result<()> {
        let to = Strided::row(HostAddress::of(bytes.as_mut_ptr()));
        // SAFETY: as the caller promises.
        unsafe { self.download(Strided::row(from), to, [bytes.len() as u64, 1, 1]) }
    }
}

fn take_if_full(in_flight: &mut VecDeque<u64>) -> Option<u64> {
    (in_flight.len() >= PIECES_IN_FLIGHT).then(|| in_flight.pop_front()).flatten()
}

#[cfg(test)]
mod tests {
    use super::{Strided, merged, pieces, rows};

    #[test]
    fn pieces_cover_a_box_once_and_keep_to_their_size() {
        for (extent, most) in [([10, 3, 2], 4), ([3, 7, 2], 10), ([2, 3, 9], 25), ([5, 1, 1], 5)] {
            let mut covered = vec![0; extent.iter().product::<u64>() as usize];
            for ([x, y, z], piece) in pieces(extent, most) {
                assert!(piece.iter().product::<u64>() <= most);
                for [_, row, slice] in rows(piece) {
                    let start = ((z + slice) * extent[1] + y + row) * extent[0] + x;
                    (start..start + piece[0]).for_each(|at| covered[at as usize] += 1);
                }
            }
            assert!(covered.iter().all(|&times| times == 1), "{extent:?}");
        }
    }

    #[test]
    fn rows_are_merged_only_where_both_sides_have_no_gap() {
        let side = |row_pitch, slice_pitch| Strided { start: (), row_pitch, slice_pitch };
        assert_eq!(merged(&side(4, 12), &side(4, 12), [4, 3, 2]), [24, 1, 1]);
        assert_eq!(merged(&side(4, 12), &side(4, 16), [4, 3, 2]), [12, 1, 2]);
        assert_eq!(merged(&side(4, 15), &side(5, 15), [4, 3, 2]), [4, 3, 2]);
    }
}
