//! Calls of features that Sorrel does not advertise. A loader dispatches them all the same.

use crate::abi::Handle;
use sorrel_runtime::{Context, Memory, Program, Result, bail};

fn no_sharing<T>() -> Result<T> {
    bail!(InvalidOperation, "EGL's images and fences are not supported: share through OpenGL")
}

entry_points!(
    fn clSetProgramReleaseCallback(
        program: Handle<Program>,
        _callback: usize,
        _data: usize,
    ) -> Status {
        program.get()?;
        bail!(InvalidOperation, "no device supports program-scope destructors")
    }

    fn clCreateSubDevicesEXT() -> Status {
        bail!(InvalidOperation, "cl_ext_device_fission is not supported: use clCreateSubDevices")
    }

    /// Stands for each sharing call that returns a status.
    fn clShareWithEGL() -> Status {
        no_sharing()
    }

    fn clCreateFromEGLImageKHR(
        _context: Handle<Context>,
        _display: usize,
        _image: usize,
        _flags: u64,
        _properties: usize,
    ) -> Result<Handle<Memory>> {
        no_sharing()
    }

    fn clCreateEventFromEGLSyncKHR(
        _context: Handle<Context>,
        _sync: usize,
        _display: usize,
    ) -> Result<u64> {
        no_sharing()
    }
);
