//! Contexts.

use super::device;
use super::platform::Platform;
use crate::abi::{Handle, Info, List, Properties, UserData};
use opencl_sys as cl;
use sorrel_runtime::gl::{ShareGroup, Sharing, Source};
use sorrel_runtime::watch::{self, Counter};
use sorrel_runtime::{Context, ErrorKind, Listener, LogicalDevice, Result, bail, ensure, error};
use std::ffi::{CString, c_char, c_void};
use std::sync::Arc;

type Notify = Option<extern "C" fn(*const c_char, *const c_void, usize, UserData)>;

/// A callback for the end of an object's life.
pub type Destructor<T> = Option<extern "C" fn(Handle<T>, UserData)>;

pub fn destructor<T: Send + Sync>(
    callback: Destructor<T>,
    handle: Handle<T>,
    data: UserData,
) -> Result<impl FnOnce() + Send + use<T>> {
    let callback = callback.ok_or_else(|| error!(InvalidValue, "the callback is null"))?;
    Ok(move || callback(handle, data))
}

/// What a context's properties ask for.
pub struct Request {
    given: Vec<u64>,
    gl: Option<Source>,
    user_sync: bool,
}

impl Request {
    pub fn parse(properties: Properties) -> Result<Self> {
        let names = [
            cl::CL_CONTEXT_PLATFORM,
            cl::CL_CONTEXT_INTEROP_USER_SYNC,
            cl::CL_GL_CONTEXT_KHR,
            cl::CL_GLX_DISPLAY_KHR,
            cl::CL_EGL_DISPLAY_KHR,
            cl::CL_WGL_HDC_KHR,
            cl::CL_CGL_SHAREGROUP_KHR,
        ];
        let (given, [platform, user_sync, handles @ ..]) =
            properties.parse(names.map(|it| it as u64), ErrorKind::InvalidProperty)?;
        platform.map(|platform| Platform(platform).require_own()).transpose()?;
        let is_flag = user_sync.is_none_or(|value| value <= 1);
        ensure!(is_flag, InvalidProperty, "CL_CONTEXT_INTEROP_USER_SYNC must be true or false");
        let gl = match handles.map(|handle| handle.unwrap_or(0) as usize) {
            [_, _, _, (1..), _] | [_, _, _, _, (1..)] => {
                bail!(InvalidOperation, "OpenGL is shared under GLX and EGL, and not WGL or CGL")
            }
            [_, (1..), (1..), ..] => {
                bail!(InvalidOperation, "there is both a GLX and an EGL display")
            }
            [0, ..] => None,
            [_, 0, 0, ..] => bail!(
                InvalidGlShareGroup,
                "CL_GL_CONTEXT_KHR needs CL_GLX_DISPLAY_KHR or CL_EGL_DISPLAY_KHR, not null"
            ),
            [context, display, 0, ..] => Some(Source::Glx { display, context }),
            [context, _, display, ..] => Some(Source::Egl { display, context }),
        };
        Ok(Self { given, gl, user_sync: user_sync == Some(1) })
    }

    /// Joins the share group of the OpenGL context, if there is one.
    pub fn sharing(&self) -> Result<Option<Sharing>> {
        // SAFETY: the application gave the address as that of an open display.
        let group = self.gl.map(|source| unsafe { ShareGroup::join(source) }).transpose()?;
        Ok(group.map(|group| Sharing { group, is_left_to_user: self.user_sync }))
    }
}

fn create(
    properties: Properties,
    notify: Notify,
    data: UserData,
    devices: impl FnOnce() -> Result<Vec<Arc<LogicalDevice>>>,
) -> Result<Handle<Context>> {
    let listener = || {
        notify.map(|notify| -> Listener {
            Box::new(move |sentence| {
                let text = CString::new(sentence.replace('\0', " ")).unwrap_or_default();
                notify(text.as_ptr(), std::ptr::null(), 0, data);
            })
        })
    };
    let make = || {
        let request = Request::parse(properties)?;
        data.require_callback(notify)?;
        let context = Context::new(&devices()?, request.given.clone(), listener())?;
        request.sharing()?.into_iter().for_each(|sharing| context.share_with(sharing));
        watch::count(Counter::Contexts);
        Ok(context)
    };
    let tell =
        |error: &_| listener().into_iter().for_each(|it| it(&format!("clCreateContext: {error}")));
    make().map(Handle::publish).inspect_err(tell)
}

entry_points!(
    fn clCreateContext(
        properties: Properties,
        devices: List<Handle<LogicalDevice>>,
        notify: Notify,
        data: UserData,
    ) -> Result<Handle<Context>> {
        create(properties, notify, data, || {
            devices.get_some("devices")?.iter().map(|it| Ok(Arc::clone(&*it.get()?))).collect()
        })
    }

    fn clCreateContextFromType(
        properties: Properties,
        types: u64,
        notify: Notify,
        data: UserData,
    ) -> Result<Handle<Context>> {
        create(properties, notify, data, || device::of_type(types))
    }

    fn clRetainContext(context: Handle<Context>) -> Status {
        context.retain()
    }

    fn clReleaseContext(context: Handle<Context>) -> Status {
        context.release()
    }

    fn clGetContextInfo(handle: Handle<Context>, name: u32, info: Info) -> Status {
        let context = handle.get()?;
        match name {
            cl::CL_CONTEXT_REFERENCE_COUNT => info.uint(handle.references()?),
            cl::CL_CONTEXT_NUM_DEVICES => info.uint(context.devices().len() as u32),
            cl::CL_CONTEXT_DEVICES => info.handles(context.devices()),
            cl::CL_CONTEXT_PROPERTIES => info.list(&context.given_properties),
            _ => info.unknown(name),
        }
    }

    fn clSetContextDestructorCallback(
        context: Handle<Context>,
        callback: Destructor<Context>,
        data: UserData,
    ) -> Status {
        context.get()?.destructors.push(destructor(callback, context, data)?);
        Ok(())
    }
);
