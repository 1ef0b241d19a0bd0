//! What is true of a launch, in the terms that code can be specialised on.

use crate::device::{Launch, NdRange, PointerArgument};
use smallvec::SmallVec;
use sorrel_protocol::assumption::{Assumption, POINTER_ALIGNMENT, SMALL_LIMIT};
use sorrel_protocol::job::Specialisation;
use sorrel_protocol::metadata::{ArgumentKind, Kernel};

/// Code made for a set of facts serves every launch whose facts include it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Facts {
    pub list: SmallVec<[Assumption; 10]>,
    /// See [`Specialisation::large`].
    pub large: bool,
    /// See [`Specialisation::keeps_checks`]. No launch has this: it is a last resort.
    pub keeps_checks: bool,
    /// See [`Specialisation::unusual_images`].
    pub unusual_images: bool,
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
        list.extend(local.filter(|&local| divides(local, range)).map(Assumption::LocalSize));
        list.push(Assumption::GlobalSize(range.global));
        list.extend((range.offset == [0; 3]).then_some(Assumption::ZeroOffset));
        list.extend(is_disjoint(kernel, launch).then_some(Assumption::DisjointBuffers));
        for (index, argument) in (0..).zip(&kernel.arguments) {
            let wanted = match argument.kind {
                ArgumentKind::Integer => kernel.checked || wanted(index),
                kind => kind == ArgumentKind::Sampler,
            };
            if wanted {
                list.push(Assumption::Scalar(index, scalar(kernel, launch, index)));
            }
            list.extend(
                launch.bounds(kernel, index).map(|bounds| Assumption::Bounds(index, bounds)),
            );
        }
        let images = launch.pointers.iter().filter(|pointer| pointer.image_format != 0);
        list.extend(images.map(|image| Assumption::ImageFormat(image.index, image.image_format)));
        Self { list, ..Self::default() }
    }

    pub fn serve(&self, launch: &Self) -> bool {
        (self.large, self.keeps_checks) == (launch.large, launch.keeps_checks)
            && self.unusual_images == launch.unusual_images
            && self.list.iter().all(|fact| launch.list.contains(fact))
    }

    /// The facts that hold of both, at the size of `launch`.
    pub fn shared_with(&self, launch: &Self) -> Self {
        let list = self.list.iter().copied().filter(|fact| launch.list.contains(fact)).collect();
        Self {
            list,
            large: launch.large,
            keeps_checks: false,
            unusual_images: launch.unusual_images,
        }
    }

    pub fn specialisation(&self, kernel: &str) -> Specialisation {
        let mut wanted = Specialisation {
            kernel: kernel.to_owned(),
            large: self.large,
            keeps_checks: self.keeps_checks,
            unusual_images: self.unusual_images,
            ..Default::default()
        };
        for fact in &self.list {
            match *fact {
                Assumption::LocalSize(size) => wanted.local_size = Some(size),
                Assumption::GlobalSize(size) => wanted.global_size = Some(size),
                Assumption::ZeroOffset => wanted.zero_offset = true,
                Assumption::DisjointBuffers => wanted.disjoint_buffers = true,
                Assumption::Scalar(index, bits) => wanted.scalars.push((index, bits)),
                Assumption::Bounds(index, bounds) => wanted.bounds.push((index, bounds)),
                Assumption::ImageFormat(index, format) => {
                    wanted.image_formats.push((index, format))
                }
                // The compiler makes these of its own accord, unless it is told not to.
                Assumption::SmallBuffers
                | Assumption::SmallIds
                | Assumption::WholeRows
                | Assumption::AlignedPointers
                | Assumption::NoUnusualImages
                | Assumption::HoistedChecks => {}
            }
        }
        wanted
    }
}

/// Whether groups of this size leave none ragged.
pub fn divides(local: [u64; 3], range: &NdRange) -> bool {
    (0..3).all(|d| range.global[d].is_multiple_of(local[d]))
}

pub fn are_buffers_small(launch: &Launch) -> bool {
    launch.other_memory_bytes < SMALL_LIMIT
        && launch.pointers.iter().all(|pointer| pointer.bytes < SMALL_LIMIT)
}

pub fn are_ids_small(range: &NdRange) -> bool {
    (0..3).all(|d| range.global[d].saturating_add(range.offset[d]) < SMALL_LIMIT)
}

pub fn are_pointers_aligned(kernel: &Kernel, launch: &Launch) -> bool {
    (0..).zip(&kernel.arguments).all(|(index, argument)| {
        !matches!(argument.kind, ArgumentKind::Global | ArgumentKind::Constant)
            || scalar(kernel, launch, index).is_multiple_of(POINTER_ALIGNMENT)
    })
}

/// The bits of an integer, sampler or pointer argument.
pub fn scalar(kernel: &Kernel, launch: &Launch, index: u32) -> u64 {
    let argument = &kernel.arguments[index as usize];
    let bytes = &launch.arguments[argument.offset as usize..][..argument.size as usize];
    bytes.iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte))
}

pub fn is_disjoint(kernel: &Kernel, launch: &Launch) -> bool {
    let writes = |pointer: &PointerArgument| kernel.arguments[pointer.index as usize].writes;
    let clash =
        |a: &PointerArgument, b: &PointerArgument| a.overlaps(b) && (writes(a) || writes(b));
    let mut pointers = launch.pointers.iter().enumerate();
    launch.other_memory_bytes == 0
        && !kernel.follows_pointers
        && pointers.all(|(place, a)| !launch.pointers[..place].iter().any(|b| clash(a, b)))
}
