//! `cl_khr_semaphore`, `cl_khr_external_semaphore` and `cl_khr_external_semaphore_sync_fd`.

use super::enqueue::Events;
use super::external::devices_of;
use crate::abi::{Handle, Info, List, Parsed, Properties, arcs};
use opencl_sys as cl;
use sorrel_runtime::{Context, ErrorKind, LogicalDevice, Queue, Semaphore, bail, ensure};

entry_points!(
    fn clCreateSemaphoreWithPropertiesKHR(
        context: Handle<Context>,
        properties: Properties,
    ) -> Result<Handle<Semaphore>> {
        let context = context.get()?;
        let names = [cl::CL_SEMAPHORE_TYPE_KHR, cl::CL_SEMAPHORE_HANDLE_SYNC_FD_KHR].map(u64::from);
        let lists = [
            cl::CL_SEMAPHORE_DEVICE_HANDLE_LIST_KHR.into(),
            cl::CL_SEMAPHORE_EXPORT_HANDLE_TYPES_KHR,
        ];
        let Parsed { given, values: [kind, sync_file], lists: [devices, exports] } =
            properties.parse_with_lists(names, lists)?;
        let Some(kind) = kind else {
            bail!(InvalidValue, "a semaphore needs CL_SEMAPHORE_TYPE_KHR")
        };
        let is_binary = kind == u64::from(cl::CL_SEMAPHORE_TYPE_BINARY_KHR);
        ensure!(is_binary, InvalidProperty, "{kind:#X} is not a type of semaphore");
        match (exports.as_deref(), sync_file) {
            (None | Some([]), _) => {}
            (_, Some(_)) => bail!(InvalidOperation, "an imported semaphore cannot be exported"),
            (Some([kind]), _) => {
                bail!(InvalidProperty, "no device exports a semaphore, as {kind:#X} or otherwise")
            }
            _ => bail!(InvalidValue, "a semaphore is exported as one type of handle at most"),
        }
        let count = devices.as_ref().map_or(1, Vec::len);
        ensure!(count == 1, InvalidDevice, "a semaphore is for one device, not {count}");
        let devices = devices_of(&devices.unwrap_or_default())?;
        Semaphore::new(&context, devices.first(), sync_file.map(|it| it as i32), given)
            .map(Handle::publish)
    }

    fn clRetainSemaphoreKHR(semaphore: Handle<Semaphore>) -> Status {
        semaphore.retain()
    }

    fn clReleaseSemaphoreKHR(semaphore: Handle<Semaphore>) -> Status {
        semaphore.release()
    }

    fn clEnqueueSignalSemaphoresKHR(
        queue: Handle<Queue>,
        list: List<Handle<Semaphore>>,
        _payloads: usize,
        events: Events,
    ) -> Status {
        events.submit(queue, cl::CL_COMMAND_SEMAPHORE_SIGNAL_KHR, |queue, submission| {
            list.get_some("semaphores")?;
            queue.signal_semaphores(&arcs(&list.objects("semaphores")?), submission)
        })
    }

    fn clEnqueueWaitSemaphoresKHR(
        queue: Handle<Queue>,
        list: List<Handle<Semaphore>>,
        _payloads: usize,
        events: Events,
    ) -> Status {
        events.submit(queue, cl::CL_COMMAND_SEMAPHORE_WAIT_KHR, |queue, submission| {
            list.get_some("semaphores")?;
            queue.wait_for_semaphores(&arcs(&list.objects("semaphores")?), submission)
        })
    }

    fn clGetSemaphoreInfoKHR(handle: Handle<Semaphore>, name: u32, info: Info) -> Status {
        const EXPORT_HANDLE_TYPES: u32 = cl::CL_SEMAPHORE_EXPORT_HANDLE_TYPES_KHR as u32;
        let semaphore = handle.get()?;
        match name {
            cl::CL_SEMAPHORE_CONTEXT_KHR => info.handle(&*semaphore.context),
            cl::CL_SEMAPHORE_REFERENCE_COUNT_KHR => info.uint(handle.references()?),
            cl::CL_SEMAPHORE_PROPERTIES_KHR => info.list(&semaphore.given_properties),
            cl::CL_SEMAPHORE_TYPE_KHR => info.uint(cl::CL_SEMAPHORE_TYPE_BINARY_KHR),
            cl::CL_SEMAPHORE_PAYLOAD_KHR => info.ulong(semaphore.is_signalled().into()),
            cl::CL_SEMAPHORE_DEVICE_HANDLE_LIST_KHR => info.handle(&*semaphore.device),
            EXPORT_HANDLE_TYPES => info.list::<u32>(&[]),
            cl::CL_SEMAPHORE_EXPORTABLE_KHR => info.flag(false),
            _ => info.unknown(name),
        }
    }

    fn clGetSemaphoreHandleForTypeKHR(
        semaphore: Handle<Semaphore>,
        device: Handle<LogicalDevice>,
        kind: u32,
        _info: Info,
    ) -> Status {
        semaphore.get()?.context.require_device(&*device.get()?)?;
        bail!(InvalidValue, "the semaphore was not made to be exported as {kind:#X}")
    }

    fn clReImportSemaphoreSyncFdKHR(
        semaphore: Handle<Semaphore>,
        properties: Properties,
        descriptor: i32,
    ) -> Status {
        let semaphore = semaphore.get()?;
        properties.parse([], ErrorKind::InvalidValue)?;
        semaphore.import_again(descriptor)
    }
);
