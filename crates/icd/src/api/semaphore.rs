//! `cl_khr_semaphore`, and `cl_khr_external_semaphore` with its two kinds of descriptor.

use super::enqueue::Events;
use super::external::{SEMAPHORE_FILES, devices_of, handle_type};
use crate::abi::{Handle, Info, List, Parsed, Properties, arcs};
use opencl_sys as cl;
use sorrel_runtime::device::SemaphoreFile;
use sorrel_runtime::{
    Context, ErrorKind, LogicalDevice, Queue, Semaphore, SemaphoreLink, bail, ensure, error,
};
use std::sync::Arc;

entry_points!(
    fn clCreateSemaphoreWithPropertiesKHR(
        context: Handle<Context>,
        properties: Properties,
    ) -> Result<Handle<Semaphore>> {
        let context = context.get()?;
        let names = [
            cl::CL_SEMAPHORE_TYPE_KHR,
            cl::CL_SEMAPHORE_HANDLE_OPAQUE_FD_KHR,
            cl::CL_SEMAPHORE_HANDLE_SYNC_FD_KHR,
        ]
        .map(u64::from);
        let lists = [
            cl::CL_SEMAPHORE_DEVICE_HANDLE_LIST_KHR.into(),
            cl::CL_SEMAPHORE_EXPORT_HANDLE_TYPES_KHR,
        ];
        let Parsed { given, values: [kind, opaque, sync_file], lists: [devices, exports] } =
            properties.parse_with_lists(names, lists)?;
        let Some(kind) = kind else {
            bail!(InvalidValue, "a semaphore needs CL_SEMAPHORE_TYPE_KHR")
        };
        let is_binary = kind == u64::from(cl::CL_SEMAPHORE_TYPE_BINARY_KHR);
        ensure!(is_binary, InvalidProperty, "{kind:#X} is not a type of semaphore");
        let imported = match (opaque, sync_file) {
            (Some(_), Some(_)) => {
                bail!(InvalidProperty, "a semaphore comes from one handle at most")
            }
            (Some(number), None) => Some((SemaphoreFile::Opaque, number)),
            (None, sync_file) => sync_file.map(|number| (SemaphoreFile::Sync, number)),
        };
        let link = match (exports.as_deref(), imported) {
            (None | Some([]), imported) => {
                imported.map(|(kind, number)| SemaphoreLink::Imported(kind, number as i32))
            }
            (_, Some(_)) => bail!(InvalidOperation, "an imported semaphore cannot be exported"),
            (Some(&[name]), _) => {
                let kind =
                    SEMAPHORE_FILES.into_iter().find(|&it| name == u64::from(handle_type(it)));
                let unknown =
                    || error!(InvalidProperty, "no device exports a semaphore as {name:#X}");
                Some(SemaphoreLink::Exported(kind.ok_or_else(unknown)?))
            }
            _ => bail!(InvalidValue, "a semaphore is exported as one type of handle at most"),
        };
        let count = devices.as_ref().map_or(1, Vec::len);
        ensure!(count == 1, InvalidDevice, "a semaphore is for one device, not {count}");
        let devices = devices_of(&devices.unwrap_or_default())?;
        Semaphore::new(&context, devices.first(), link, given).map(Handle::publish)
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
            queue.use_semaphores(&arcs(&list.objects("semaphores")?), true, submission)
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
            queue.use_semaphores(&arcs(&list.objects("semaphores")?), false, submission)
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
            EXPORT_HANDLE_TYPES => info.list(semaphore.exported_as().map(handle_type).as_slice()),
            cl::CL_SEMAPHORE_EXPORTABLE_KHR => info.flag(semaphore.exported_as().is_some()),
            _ => info.unknown(name),
        }
    }

    fn clGetSemaphoreHandleForTypeKHR(
        semaphore: Handle<Semaphore>,
        device: Handle<LogicalDevice>,
        kind: u32,
        info: Info,
    ) -> Status {
        let (semaphore, device) = (semaphore.get()?, device.get()?);
        ensure!(
            Arc::ptr_eq(&semaphore.device, &device),
            InvalidDevice,
            "the semaphore is for another device"
        );
        ensure!(
            semaphore.exported_as().map(handle_type) == Some(kind),
            InvalidValue,
            "the semaphore was not made to be exported as {kind:#X}"
        );
        // A call that asks only for the size must make no descriptor.
        if let Some(place) = info.reserve(size_of::<i32>())? {
            let descriptor = semaphore.export()?;
            // SAFETY: `reserve` found room for these bytes.
            unsafe { place.cast::<i32>().write_unaligned(descriptor) };
        }
        Ok(())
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
