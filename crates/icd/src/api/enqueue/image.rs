//! Commands on images.

use super::{Events, map_access, required};
use crate::abi::{Handle, Out, Triple};
use opencl_sys as cl;
use sorrel_runtime::command::{Command, Direction};
use sorrel_runtime::{HostPointer, Memory, Queue, Result, ensure};

/// An image and an origin in it.
type Corner = (Handle<Memory>, Triple);

/// A fill colour, whose length depends on the image's format.
#[repr(transparent)]
#[derive(Clone, Copy)]
pub struct Colour(*const u32);

fn transfer(
    queue: &Queue,
    direction: Direction,
    (image, origin): Corner,
    region: Triple,
    (pointer, pitches): (Option<HostPointer>, [u64; 2]),
) -> Result<Command> {
    let image = image.get()?;
    let corner = (&*image, origin.origin_in(&image)?);
    Command::transfer_image(queue, direction, corner, region.get()?, required(pointer)?, pitches)
}

pub fn copy(queue: &Queue, from: Corner, to: Corner, region: Triple) -> Result<Command> {
    let (source, destination) = (from.0.get()?, to.0.get()?);
    let (from, to) = (from.1.origin_in(&source)?, to.1.origin_in(&destination)?);
    Command::copy_image(queue, (&source, from), (&destination, to), region.get()?)
}

pub fn copy_with_buffer(
    queue: &Queue,
    direction: Direction,
    (image, origin): Corner,
    region: Triple,
    (buffer, offset): (Handle<Memory>, u64),
) -> Result<Command> {
    let (image, buffer) = (image.get()?, buffer.get()?);
    Command::copy_image_and_buffer(
        queue,
        direction,
        (&image, origin.origin_in(&image)?),
        region.get()?,
        (&buffer, offset),
    )
}

pub fn fill(
    queue: &Queue,
    (image, origin): Corner,
    region: Triple,
    colour: Colour,
) -> Result<Command> {
    let image = image.get()?;
    let components = image.as_image()?.format.colour_components();
    ensure!(!colour.0.is_null(), InvalidValue, "the fill colour is null");
    // SAFETY: the application's colour has as many components as the image's format asks for.
    let colour: Vec<_> =
        (0..components).map(|it| unsafe { colour.0.add(it).read_unaligned() }).collect();
    Command::fill_image(queue, (&image, origin.origin_in(&image)?), region.get()?, &colour)
}

entry_points!(
    fn clEnqueueReadImage(
        queue: Handle<Queue>,
        image: Handle<Memory>,
        blocking: u32,
        origin: Triple,
        region: Triple,
        row_pitch: u64,
        slice_pitch: u64,
        pointer: Option<HostPointer>,
        events: Events,
    ) -> Status {
        events.blocking(blocking).enqueue(queue, cl::CL_COMMAND_READ_IMAGE, |queue| {
            transfer(
                queue,
                Direction::Read,
                (image, origin),
                region,
                (pointer, [row_pitch, slice_pitch]),
            )
        })
    }

    fn clEnqueueWriteImage(
        queue: Handle<Queue>,
        image: Handle<Memory>,
        blocking: u32,
        origin: Triple,
        region: Triple,
        row_pitch: u64,
        slice_pitch: u64,
        pointer: Option<HostPointer>,
        events: Events,
    ) -> Status {
        events.blocking(blocking).enqueue(queue, cl::CL_COMMAND_WRITE_IMAGE, |queue| {
            transfer(
                queue,
                Direction::Write,
                (image, origin),
                region,
                (pointer, [row_pitch, slice_pitch]),
            )
        })
    }

    fn clEnqueueCopyImage(
        queue: Handle<Queue>,
        source: Handle<Memory>,
        destination: Handle<Memory>,
        from: Triple,
        to: Triple,
        region: Triple,
        events: Events,
    ) -> Status {
        events.enqueue(queue, cl::CL_COMMAND_COPY_IMAGE, |queue| {
            copy(queue, (source, from), (destination, to), region)
        })
    }

    fn clEnqueueCopyImageToBuffer(
        queue: Handle<Queue>,
        image: Handle<Memory>,
        buffer: Handle<Memory>,
        origin: Triple,
        region: Triple,
        offset: u64,
        events: Events,
    ) -> Status {
        events.enqueue(queue, cl::CL_COMMAND_COPY_IMAGE_TO_BUFFER, |queue| {
            copy_with_buffer(queue, Direction::Read, (image, origin), region, (buffer, offset))
        })
    }

    fn clEnqueueCopyBufferToImage(
        queue: Handle<Queue>,
        buffer: Handle<Memory>,
        image: Handle<Memory>,
        offset: u64,
        origin: Triple,
        region: Triple,
        events: Events,
    ) -> Status {
        events.enqueue(queue, cl::CL_COMMAND_COPY_BUFFER_TO_IMAGE, |queue| {
            copy_with_buffer(queue, Direction::Write, (image, origin), region, (buffer, offset))
        })
    }

    fn clEnqueueFillImage(
        queue: Handle<Queue>,
        image: Handle<Memory>,
        colour: Colour,
        origin: Triple,
        region: Triple,
        events: Events,
    ) -> Status {
        events.enqueue(queue, cl::CL_COMMAND_FILL_IMAGE, |queue| {
            fill(queue, (image, origin), region, colour)
        })
    }

    fn clEnqueueMapImage(
        queue: Handle<Queue>,
        image: Handle<Memory>,
        blocking: u32,
        flags: u64,
        origin: Triple,
        region: Triple,
        row_pitch: Out<u64>,
        slice_pitch: Out<u64>,
        events: Events,
    ) -> Result<u64> {
        events.blocking(blocking).map(queue, cl::CL_COMMAND_MAP_IMAGE, image, |queue, image| {
            let (shape, access) = (image.as_image()?.shape, map_access(flags)?);
            // The Khronos suite expects this error before the one for null pitches.
            if access.writes {
                image.flags.require_mutable()?;
            }
            let has_places =
                !row_pitch.is_null() && (shape.slice_pitch == 0 || !slice_pitch.is_null());
            ensure!(
                has_places,
                InvalidValue,
                "the place for the row pitch or the slice pitch is null"
            );
            let origin = origin.origin_in(image)?;
            let (level, ..) = image.as_image()?.level_at(origin)?;
            row_pitch.set(level.row_pitch);
            slice_pitch.set(level.slice_pitch);
            Command::map_image(queue, image, access, origin, region.get()?)
        })
    }
);
