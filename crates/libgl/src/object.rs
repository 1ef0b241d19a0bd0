//! Finds out what a name stands for in the share group.

use crate::formats::Format;
use crate::{Fault, Result, ShareGroup, gl};
use std::fmt;

/// An object, as the application names it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Name {
    Buffer(u32),
    /// A negative level stands for all of them.
    Texture {
        name: u32,
        target: u32,
        level: i32,
    },
    Renderbuffer(u32),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Buffer,
    TextureBuffer,
    Texture1d,
    Texture1dArray,
    /// A rectangle texture and a face of a cube map too.
    Texture2d,
    Texture2dArray,
    Texture3d,
    Renderbuffer,
}

/// An object as it was when it was looked at. Its bytes are tightly packed, level after level.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Object {
    pub name: Name,
    pub kind: Kind,
    /// `None` for a buffer.
    pub format: Option<Format>,
    /// Each level's number and its three sizes, of which layers are the last that it has. A buffer
    /// has one level, as wide as its bytes.
    pub levels: Vec<(i32, [usize; 3])>,
    /// The buffer that holds the bytes, if one does, and where they start in it.
    pub(crate) store: (u32, usize),
}

impl fmt::Display for Name {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Buffer(name) => write!(formatter, "the OpenGL buffer {name}"),
            Self::Texture { name, .. } => write!(formatter, "the OpenGL texture {name}"),
            Self::Renderbuffer(name) => write!(formatter, "the OpenGL renderbuffer {name}"),
        }
    }
}

impl Object {
    pub(crate) fn level_bytes(&self, sizes: [usize; 3]) -> usize {
        sizes.iter().product::<usize>() * self.format.map_or(1, Format::pixel_bytes)
    }

    pub fn bytes(&self) -> usize {
        self.levels.iter().map(|level| self.level_bytes(level.1)).sum()
    }
}

/// The kind of texture that a target names, and the target that such a texture is bound to.
fn classify(target: u32) -> Result<(Kind, u32)> {
    Ok(match target {
        gl::TEXTURE_BUFFER => (Kind::TextureBuffer, target),
        gl::TEXTURE_1D => (Kind::Texture1d, target),
        gl::TEXTURE_1D_ARRAY => (Kind::Texture1dArray, target),
        gl::TEXTURE_2D | gl::TEXTURE_RECTANGLE => (Kind::Texture2d, target),
        gl::TEXTURE_CUBE_MAP_POSITIVE_X..=gl::TEXTURE_CUBE_MAP_NEGATIVE_Z => {
            (Kind::Texture2d, gl::TEXTURE_CUBE_MAP)
        }
        gl::TEXTURE_2D_ARRAY => (Kind::Texture2dArray, target),
        gl::TEXTURE_3D => (Kind::Texture3d, target),
        _ => {
            return Fault::Target
                .because(format!("no texture of the target {target:#X} can be shared"));
        }
    })
}

impl ShareGroup {
    pub fn describe(&self, name: Name) -> Result<Object> {
        self.finish_current();
        self.run(|| self.with_bound(name, Ok))
    }

    /// Binds an object for the length of `work`, since a binding would keep it alive. Only a job
    /// may call this.
    pub(crate) fn with_bound<T>(
        &self,
        name: Name,
        work: impl FnOnce(Object) -> Result<T>,
    ) -> Result<T> {
        let gl = &self.gl;
        let (exists, bind, target, number) = match name {
            Name::Buffer(it) => (gl.glIsBuffer, gl.glBindBuffer, gl::ARRAY_BUFFER, it),
            Name::Renderbuffer(it) => {
                (gl.glIsRenderbuffer, gl.glBindRenderbuffer, gl::RENDERBUFFER, it)
            }
            Name::Texture { name, target, .. } => {
                (gl.glIsTexture, gl.glBindTexture, classify(target)?.1, name)
            }
        };
        // SAFETY: our context is current, and OpenGL checks these numbers.
        unsafe {
            if exists(number) == 0 {
                return Fault::Object.because(format!("{name} does not exist in the share group"));
            }
            bind(target, number);
            if (gl.glGetError)() != 0 {
                return Fault::Object.because(format!("{name} is not of the target {target:#X}"));
            }
            let object = match name {
                Name::Buffer(_) => self.bound_buffer(name, number),
                Name::Renderbuffer(_) => self.bound_renderbuffer(name),
                Name::Texture { target, level, .. } => self.bound_texture(name, target, level),
            };
            // Older versions lack some of the queries, whose answers then stay 0.
            (gl.glGetError)();
            let outcome = object.and_then(work);
            bind(target, 0);
            outcome
        }
    }

    fn bound_buffer(&self, name: Name, number: u32) -> Result<Object> {
        let mut size = 0;
        // SAFETY: our context is current, and the answer is one number.
        unsafe { (self.gl.glGetBufferParameteri64v)(gl::ARRAY_BUFFER, gl::BUFFER_SIZE, &mut size) };
        if size <= 0 {
            return Fault::Object.because(format!("{name} has no data store"));
        }
        let levels = vec![(0, [size as usize, 1, 1])];
        Ok(Object { name, kind: Kind::Buffer, format: None, levels, store: (number, 0) })
    }

    fn bound_renderbuffer(&self, name: Name) -> Result<Object> {
        let ask = |what| {
            // SAFETY: our context is current, and each answer is one number.
            answer(|it| unsafe {
                (self.gl.glGetRenderbufferParameteriv)(gl::RENDERBUFFER, what, it)
            })
        };
        let sizes = [ask(gl::RENDERBUFFER_WIDTH), ask(gl::RENDERBUFFER_HEIGHT), 1];
        if sizes.contains(&0) {
            return Fault::Object.because(format!("{name} has no storage"));
        }
        if ask(gl::RENDERBUFFER_SAMPLES) > 0 {
            return Fault::Unsupported.because(format!("{name} is multisampled"));
        }
        let format =
            Some(Format::of(ask(gl::RENDERBUFFER_INTERNAL_FORMAT) as u32, !self.is_embedded)?);
        Ok(Object {
            name,
            kind: Kind::Renderbuffer,
            format,
            levels: vec![(0, sizes)],
            store: (0, 0),
        })
    }

    fn bound_texture(&self, name: Name, target: u32, level: i32) -> Result<Object> {
        let (kind, binding) = classify(target)?;
        let ask = |level, what| {
            // SAFETY: our context is current, and each answer is one number.
            answer(|it| unsafe { (self.gl.glGetTexLevelParameteriv)(target, level, what, it) })
        };
        // SAFETY: as above.
        let limit =
            |what| answer(|it| unsafe { (self.gl.glGetTexParameteriv)(binding, what, it) }) as i32;
        let sizes_of = |level| {
            let [width, height, depth] =
                [gl::TEXTURE_WIDTH, gl::TEXTURE_HEIGHT, gl::TEXTURE_DEPTH].map(|it| ask(level, it));
            [width, height.max(1), depth.max(1)]
        };
        let is_buffer = kind == Kind::TextureBuffer;
        let [base, most] = [gl::TEXTURE_BASE_LEVEL, gl::TEXTURE_MAX_LEVEL]
            .map(|it| if is_buffer { 0 } else { limit(it) });
        let dimensions = match kind {
            Kind::Texture3d => 3,
            Kind::Texture2d | Kind::Texture2dArray => 2,
            _ => 1,
        };
        let undefined =
            |level| Fault::Object.because(format!("{name} has no image at level {level}"));
        let at_base = sizes_of(base);
        if at_base[0] == 0 {
            return undefined(base);
        }
        let longest = at_base[..dimensions].iter().fold(1, |longest, &it| it.max(longest));
        let last = most.clamp(base, base + longest.ilog2() as i32);
        let lowest = if self.is_embedded { 0 } else { base };
        if !(lowest..=last).contains(&level) && (level >= 0 || is_buffer) {
            return Fault::Level
                .because(format!("{name} has the levels {lowest} to {last}, and not {level}"));
        }
        let first = if level < 0 { base } else { level };
        let (internal, mut sizes) = (ask(first, gl::TEXTURE_INTERNAL_FORMAT), sizes_of(first));
        if sizes[0] == 0 {
            return undefined(first);
        }
        if ask(first, gl::TEXTURE_BORDER) > 0 {
            return Fault::Unsupported.because(format!("{name} has a border"));
        }
        let mut levels = vec![(first, sizes)];
        for next in (first + 1..=last).filter(|_| level < 0) {
            sizes[..dimensions].iter_mut().for_each(|size| *size = (*size / 2).max(1));
            match sizes_of(next) {
                // Immutable storage may have fewer levels than its size allows.
                [0, ..] => break,
                found if found == sizes && ask(next, gl::TEXTURE_INTERNAL_FORMAT) == internal => {}
                _ => {
                    return Fault::Object
                        .because(format!("level {next} of {name} does not fit its base"));
                }
            }
            levels.push((next, sizes));
        }
        let format = Some(Format::of(internal as u32, !self.is_embedded && !is_buffer)?);
        let store = match is_buffer {
            true => (
                ask(0, gl::TEXTURE_BUFFER_DATA_STORE_BINDING) as u32,
                ask(0, gl::TEXTURE_BUFFER_OFFSET),
            ),
            false => (0, 0),
        };
        Ok(Object { name, kind, format, levels, store })
    }
}

/// What a query of one number gives, or 0 if it fails.
fn answer(query: impl FnOnce(*mut i32)) -> usize {
    let mut value = 0;
    query(&mut value);
    value.max(0) as usize
}
