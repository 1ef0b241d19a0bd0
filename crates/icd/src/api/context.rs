//! Contexts.

use super::device;
use super::platform::Platform;
use crate::abi::{Handle, Info, List, Properties, UserData};
use opencl_sys as cl;
use sorrel_runtime::watch::{self, Counter};
use sorrel_runtime::{Context, ErrorKind, Listener, LogicalDevice, Result, ensure, error};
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
        let names = [cl::CL_CONTEXT_PLATFORM, cl::CL_CONTEXT_INTEROP_USER_SYNC].map(|it| it as u64);
        let (given, [platform, user_sync]) = properties.parse(names, ErrorKind::InvalidProperty)?;
        platform.map(|platform| Platform(platform).require_own()).transpose()?;
        let is_flag = user_sync.is_none_or(|value| value <= 1);
        ensure!(is_flag, InvalidProperty, "CL_CONTEXT_INTEROP_USER_SYNC must be true or false");
        data.require_callback(notify)?;
        let context = Context::new(&devices()?, given, listener())?;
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
