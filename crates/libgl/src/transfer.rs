//! Copies an object's bytes to the host, and back.
//!
//! All but `read` and `write` run inside a job, with the object bound and a slice of its exact size.

use crate::formats::Format;
use crate::{Fault, Kind, Name, Object, Result, ShareGroup, gl};

impl ShareGroup {
    /// Sets our context up, once.
    pub(crate) fn prepare(&self) {
        // SAFETY: our context is current.
        unsafe {
            (self.gl.glPixelStorei)(gl::PACK_ALIGNMENT, 1);
            (self.gl.glPixelStorei)(gl::UNPACK_ALIGNMENT, 1);
            if !self.is_embedded {
                (self.gl.glClampColor)(gl::CLAMP_READ_COLOR, 0);
            }
        }
    }

    /// # Panics
    /// If `bytes` is not of the object's size.
    pub fn read(&self, object: &Object, mut bytes: &mut [u8]) -> Result<()> {
        assert_eq!(bytes.len(), object.bytes());
        self.transfer(object, "read", move || {
            let Some(format) = object.format.filter(|_| object.kind != Kind::TextureBuffer) else {
                return self.read_buffer(object.store, bytes);
            };
            for &(level, sizes) in &object.levels {
                let part;
                (part, bytes) = bytes.split_at_mut(object.level_bytes(sizes));
                match object.name {
                    // SAFETY: the level has been seen to have as many bytes as `part`.
                    Name::Texture { target, .. } if !self.is_embedded => unsafe {
                        (self.gl.glGetTexImage)(
                            target,
                            level,
                            format.layout,
                            format.element,
                            part.as_mut_ptr(),
                        );
                    },
                    _ => self.read_slices(object, format, (level, sizes), part),
                }
            }
        })
    }

    /// Other contexts can see the new bytes when it returns.
    ///
    /// # Panics
    /// If `bytes` is not of the object's size.
    pub fn write(&self, object: &Object, bytes: &[u8]) -> Result<()> {
        assert_eq!(bytes.len(), object.bytes());
        self.transfer(object, "write", || {
            match (object.name, object.format.filter(|_| object.kind != Kind::TextureBuffer)) {
                (Name::Texture { target, .. }, Some(format)) => {
                    self.write_texture(object, target, format, bytes)
                }
                (_, Some(format)) => self.write_renderbuffer(object, format, bytes),
                (_, None) => self.write_buffer(object.store, bytes),
            }
            // SAFETY: our context is current.
            unsafe { (self.gl.glFinish)() };
        })
    }

    /// Runs `copy` if the object is still what it was.
    fn transfer(&self, object: &Object, verb: &str, copy: impl FnOnce() + Send) -> Result<()> {
        let name = object.name;
        self.run(|| {
            self.with_bound(name, |now| {
                if now != *object {
                    return Fault::Object.because(format!(
                        "{name} has been given another size or format since it was shared"
                    ));
                }
                copy();
                // SAFETY: our context is current.
                match unsafe { (self.gl.glGetError)() } {
                    0 => Ok(()),
                    code => Fault::Resources.because(format!(
                        "OpenGL does not {verb} {name}, with the error {code:#X}: it may be mapped"
                    )),
                }
            })
        })
    }

    fn read_buffer(&self, (name, offset): (u32, usize), bytes: &mut [u8]) {
        let (gl, target) = (&self.gl, gl::ARRAY_BUFFER);
        let (offset, size) = (offset as isize, bytes.len() as isize);
        // SAFETY: OpenGL checks the range against the buffer, and `bytes` has that size.
        unsafe {
            (gl.glBindBuffer)(target, name);
            if !self.is_embedded {
                (gl.glGetBufferSubData)(target, offset, size, bytes.as_mut_ptr());
            } else if let mapped = (gl.glMapBufferRange)(target, offset, size, gl::MAP_READ_BIT)
                && !mapped.is_null()
            {
                bytes.as_mut_ptr().copy_from_nonoverlapping(mapped, bytes.len());
                (gl.glUnmapBuffer)(target);
            }
            (gl.glBindBuffer)(target, 0);
        }
    }

    fn write_buffer(&self, (name, offset): (u32, usize), bytes: &[u8]) {
        let (gl, target) = (&self.gl, gl::ARRAY_BUFFER);
        let (offset, size) = (offset as isize, bytes.len() as isize);
        // SAFETY: OpenGL checks the range against the buffer, and `bytes` has that size.
        unsafe {
            (gl.glBindBuffer)(target, name);
            (gl.glBufferSubData)(target, offset, size, bytes.as_ptr());
            // Immutable storage may take bytes only from another buffer.
            if (gl.glGetError)() != 0 {
                let mut between = 0;
                (gl.glGenBuffers)(1, &mut between);
                (gl.glBindBuffer)(gl::COPY_READ_BUFFER, between);
                (gl.glBufferData)(gl::COPY_READ_BUFFER, size, bytes.as_ptr(), gl::STREAM_DRAW);
                (gl.glCopyBufferSubData)(gl::COPY_READ_BUFFER, target, 0, offset, size);
                (gl.glDeleteBuffers)(1, &between);
            }
            (gl.glBindBuffer)(target, 0);
        }
    }

    fn write_texture(&self, object: &Object, target: u32, format: Format, mut bytes: &[u8]) {
        let (gl, Format { layout, element, .. }) = (&self.gl, format);
        for &(level, sizes) in &object.levels {
            let ([x, y, z], from) = (sizes.map(|it| it as i32), bytes.as_ptr());
            bytes = &bytes[object.level_bytes(sizes)..];
            // SAFETY: the line above has found that many pixels at `from`.
            unsafe {
                match object.kind {
                    Kind::Texture1d => {
                        (gl.glTexSubImage1D)(target, level, 0, x, layout, element, from)
                    }
                    Kind::Texture1dArray | Kind::Texture2d => {
                        (gl.glTexSubImage2D)(target, level, 0, 0, x, y, layout, element, from);
                    }
                    _ => {
                        (gl.glTexSubImage3D)(target, level, 0, 0, 0, x, y, z, layout, element, from)
                    }
                }
            }
        }
    }

    /// Pixels get into a renderbuffer only from another framebuffer.
    fn write_renderbuffer(&self, object: &Object, format: Format, bytes: &[u8]) {
        let (gl, Format { internal, layout, element, .. }) = (&self.gl, format);
        let ([x, y, _], mut texture) = (object.levels[0].1.map(|it| it as i32), 0);
        let point = attachment_point(format);
        let mask =
            if point == gl::DEPTH_ATTACHMENT { gl::DEPTH_BUFFER_BIT } else { gl::COLOR_BUFFER_BIT };
        // SAFETY: `bytes` holds that many pixels, and OpenGL checks the rest.
        unsafe {
            (gl.glGenTextures)(1, &mut texture);
            (gl.glBindTexture)(gl::TEXTURE_2D, texture);
            (gl.glTexImage2D)(
                gl::TEXTURE_2D,
                0,
                internal,
                x,
                y,
                0,
                layout,
                element,
                bytes.as_ptr(),
            );
            self.with_framebuffer(gl::READ_FRAMEBUFFER, point, || {
                (gl.glFramebufferTexture2D)(
                    gl::READ_FRAMEBUFFER,
                    point,
                    gl::TEXTURE_2D,
                    texture,
                    0,
                );
                self.with_framebuffer(gl::DRAW_FRAMEBUFFER, point, || {
                    self.attach(gl::DRAW_FRAMEBUFFER, point, object, 0, 0);
                    (gl.glBlitFramebuffer)(0, 0, x, y, 0, 0, x, y, mask, gl::NEAREST);
                });
            });
            (gl.glDeleteTextures)(1, &texture);
        }
    }

    /// Reads one level through a framebuffer, which holds a slice at a time.
    fn read_slices(
        &self,
        object: &Object,
        format: Format,
        (level, [x, y, z]): (i32, [usize; 3]),
        bytes: &mut [u8],
    ) {
        let read = |Format { layout, element, .. }, to: &mut [u8]| {
            // SAFETY: both callers give room for a slice of this format.
            unsafe {
                (self.gl.glReadPixels)(0, 0, x as i32, y as i32, layout, element, to.as_mut_ptr())
            };
        };
        let wide = format
            .widened()
            .filter(|wide| self.is_embedded && wide.pixel_bytes() != format.pixel_bytes());
        let mut between = vec![0; wide.map_or(0, |wide| x * y * wide.pixel_bytes())];
        let point = attachment_point(format);
        self.with_framebuffer(gl::READ_FRAMEBUFFER, point, || {
            for (slice, layer) in bytes.chunks_mut(bytes.len() / z).zip(0..) {
                self.attach(gl::READ_FRAMEBUFFER, point, object, level, layer);
                let Some(wide) = wide else {
                    read(format, slice);
                    continue;
                };
                read(wide, &mut between);
                format.narrow(wide, &between, slice);
            }
        });
    }

    fn with_framebuffer(&self, side: u32, point: u32, work: impl FnOnce()) {
        let (gl, mut framebuffer) = (&self.gl, 0);
        let colour = if point == gl::DEPTH_ATTACHMENT { 0 } else { point };
        // SAFETY: our context is current, and each list has one item.
        unsafe {
            (gl.glGenFramebuffers)(1, &mut framebuffer);
            (gl.glBindFramebuffer)(side, framebuffer);
            match side {
                gl::READ_FRAMEBUFFER => (gl.glReadBuffer)(colour),
                _ => (gl.glDrawBuffers)(1, &colour),
            }
            work();
            (gl.glDeleteFramebuffers)(1, &framebuffer);
        }
    }

    fn attach(&self, side: u32, point: u32, object: &Object, level: i32, layer: i32) {
        let gl = &self.gl;
        // SAFETY: our context is current, and OpenGL checks these numbers.
        unsafe {
            match object.name {
                Name::Texture { name, target, .. } if object.kind == Kind::Texture2d => {
                    (gl.glFramebufferTexture2D)(side, point, target, name, level);
                }
                Name::Texture { name, .. } => {
                    (gl.glFramebufferTextureLayer)(side, point, name, level, layer)
                }
                Name::Renderbuffer(name) => {
                    (gl.glFramebufferRenderbuffer)(side, point, gl::RENDERBUFFER, name)
                }
                Name::Buffer(_) => unreachable!("a buffer has no pixels"),
            }
        }
    }
}

fn attachment_point(format: Format) -> u32 {
    if format.layout == gl::DEPTH_COMPONENT { gl::DEPTH_ATTACHMENT } else { gl::COLOR_ATTACHMENT0 }
}
