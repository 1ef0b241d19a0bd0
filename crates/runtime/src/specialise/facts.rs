//! What is true of a launch, in the terms that code can be specialised on.

use crate::device::{Launch, PointerArgument};
use smallvec::SmallVec;
use sorrel_protocol::check::Bounds;
use sorrel_protocol::job::Specialisation;
use sorrel_protocol::metadata::{ArgumentKind, Kernel};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fact {
    LocalSize([u64; 3]),
    GlobalSize([u64; 3]),
    ZeroOffset,
    DisjointBuffers,
    Scalar(u32, u64),
    ImageFormat(u32, u32),
    Bounds(u32, Bounds),
    /// No launch lists this. See [`super::Specialiser::with_every_check`].
    KeepsChecks,
}

/// Code made for a set of facts serves every launch whose facts include it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Facts {
    pub list: SmallVec<[Fact; 10]>,
    /// The general code cannot run the launch: see [`Specialisation::large`].
    pub large: bool,
}

impl Facts {
    /// `local` is the local size, if the kernel can see it. `wanted` picks among integer arguments.
    pub fn of(
        kernel: &Kernel,
        launch: &Launch,
        local: Option<[u64; 3]>,
        wanted: impl Fn(u32) -> bool,
    ) -> Self {
        let (range, mut list) = (launch.range, SmallVec::new());
        let whole = |local: &[u64; 3]| (0..3).all(|d| range.global[d].is_multiple_of(local[d]));
        list.extend(local.filter(whole).map(Fact::LocalSize));
        list.push(Fact::GlobalSize(range.global));
        list.extend((range.offset == [0; 3]).then_some(Fact::ZeroOffset));
        list.extend(disjoint(kernel, launch).then_some(Fact::DisjointBuffers));
        for (index, argument) in (0..).zip(&kernel.arguments) {
            let wanted = match argument.kind {
                ArgumentKind::Integer => kernel.checked || wanted(index),
                kind => kind == ArgumentKind::Sampler,
            };
            if wanted {
                let bytes = &launch.arguments[argument.offset as usize..][..argument.size as usize];
                let bits = bytes.iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte));
                list.push(Fact::Scalar(index, bits));
            }
            list.extend(launch.bounds(kernel, index).map(|bounds| Fact::Bounds(index, bounds)));
        }
        let images = launch.pointers.iter().filter(|pointer| pointer.image_format != 0);
        list.extend(images.map(|image| Fact::ImageFormat(image.index, image.image_format)));
        Self { list, large: false }
    }

    pub fn serve(&self, launch: &Self) -> bool {
        self.large == launch.large && self.list.iter().all(|fact| launch.list.contains(fact))
    }

    /// The facts that hold of both, at the size of `launch`.
    pub fn shared_with(&self, launch: &Self) -> Self {
        let list = self.list.iter().copied().filter(|fact| launch.list.contains(fact)).collect();
        Self { list, large: launch.large }
    }

    pub fn specialisation(&self, kernel: &str) -> Specialisation {
        let mut wanted =
            Specialisation { kernel: kernel.to_owned(), large: self.large, ..Default::default() };
        for fact in &self.list {
            match *fact {
                Fact::LocalSize(size) => wanted.local_size = Some(size),
                Fact::GlobalSize(size) => wanted.global_size = Some(size),
                Fact::KeepsChecks => wanted.keeps_checks = true,
                Fact::ZeroOffset => wanted.zero_offset = true,
                Fact::DisjointBuffers => wanted.disjoint_buffers = true,
                Fact::Scalar(index, bits) => wanted.scalars.push((index, bits)),
                Fact::Bounds(index, bounds) => wanted.bounds.push((index, bounds)),
                Fact::ImageFormat(index, format) => wanted.image_formats.push((index, format)),
            }
        }
        wanted
    }
}

fn disjoint(kernel: &Kernel, launch: &Launch) -> bool {
    let writes = |pointer: &PointerArgument| kernel.arguments[pointer.index as usize].writes;
    let clash =
        |a: &PointerArgument, b: &PointerArgument| a.overlaps(b) && (writes(a) || writes(b));
    let mut pointers = launch.pointers.iter().enumerate();
    launch.other_memory_bytes == 0
        && pointers.all(|(place, a)| !launch.pointers[..place].iter().any(|b| clash(a, b)))
}
