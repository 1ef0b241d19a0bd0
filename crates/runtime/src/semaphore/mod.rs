//! Binary semaphores: `cl_khr_semaphore`, and their import and export by descriptor.

mod paired;
mod shared;

use crate::command::{Command, Work};
use crate::device::SemaphoreFile;
use crate::{
    Context, ErrorKind, Event, Header, LogicalDevice, Queue, Result, Stage, Submission, bail,
    ensure, error,
};
use paired::Paired;
use shared::{Shared, Step};
use sorrel_sys::imported::Offered;
use std::sync::Arc;

#[repr(C)]
pub struct Semaphore {
    pub header: Header,
    pub context: Arc<Context>,
    pub device: Arc<LogicalDevice>,
    pub given_properties: Vec<u64>,
    pub link: Option<SemaphoreLink>,
    payload: Payload,
}

/// How a semaphore is shared with another API.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum SemaphoreLink {
    Imported(SemaphoreFile, i32),
    Exported(SemaphoreFile),
}

enum Payload {
    Paired(Paired),
    Shared(Shared),
}

fn has_ended(event: &Event) -> bool {
    !event.stage().is_ok_and(|stage| stage != Stage::Ended)
}

impl LogicalDevice {
    pub fn imports_semaphores(&self, kind: SemaphoreFile) -> bool {
        self.has(match kind {
            SemaphoreFile::Opaque => "cl_khr_external_semaphore_opaque_fd",
            SemaphoreFile::Sync => "cl_khr_external_semaphore_sync_fd",
        })
    }

    pub fn exports_semaphores(&self, kind: SemaphoreFile) -> bool {
        self.imports_semaphores(kind) && (kind == SemaphoreFile::Sync || self.driver_exports(kind))
    }

    fn driver_exports(&self, kind: SemaphoreFile) -> bool {
        self.backend().sharing().is_some_and(|sharing| sharing.exports(kind))
    }
}

impl Payload {
    fn new(
        context: &Arc<Context>,
        device: &LogicalDevice,
        link: Option<SemaphoreLink>,
    ) -> Result<Self> {
        let (name, paired) = (&device.properties().name, Paired::default());
        match link {
            None => {}
            Some(SemaphoreLink::Imported(SemaphoreFile::Sync, number)) => {
                let imported = paired.import(context, number);
                imported.map_err(|error| error.with_kind(ErrorKind::InvalidProperty))?;
            }
            Some(SemaphoreLink::Imported(kind @ SemaphoreFile::Opaque, number)) => {
                ensure!(
                    device.imports_semaphores(kind),
                    InvalidDevice,
                    "{name} cannot import an opaque descriptor as a semaphore"
                );
                let refusal = |cause| {
                    error!(InvalidProperty, "the descriptor {number} cannot be imported: {cause}")
                };
                let (sharing, offered) =
                    (device.sharing()?, Offered::new(number).map_err(refusal)?);
                let imported = offered.with_copy(|copy| sharing.import_semaphore(copy));
                let imported = imported.map_err(refusal)??;
                offered.close();
                return Ok(Self::Shared(Shared::new(imported)));
            }
            Some(SemaphoreLink::Exported(kind)) => {
                ensure!(
                    device.exports_semaphores(kind),
                    InvalidProperty,
                    "{name} cannot export a semaphore as this type of handle"
                );
                if device.driver_exports(kind) {
                    return Ok(Self::Shared(Shared::new(device.sharing()?.new_semaphore(kind)?)));
                }
            }
        }
        Ok(Self::Paired(paired))
    }
}

impl Semaphore {
    pub fn new(
        context: &Arc<Context>,
        device: Option<&Arc<LogicalDevice>>,
        link: Option<SemaphoreLink>,
        given_properties: Vec<u64>,
    ) -> Result<Arc<Self>> {
        ensure!(
            device.is_some() || context.devices().len() == 1,
            InvalidProperty,
            "in a context of several devices, a semaphore needs CL_SEMAPHORE_DEVICE_HANDLE_LIST_KHR"
        );
        let device = device.unwrap_or(&context.devices()[0]).clone();
        context.require_device(&device)?;
        let payload = Payload::new(context, &device, link)?;
        let (header, context) = (Header::default(), context.clone());
        Ok(Arc::new(Self { header, context, device, given_properties, link, payload }))
    }

    /// Puts another sync file in the place of whatever signal the semaphore has.
    pub fn import_again(&self, number: i32) -> Result<()> {
        match (self.link, &self.payload) {
            (Some(SemaphoreLink::Imported(..)), Payload::Paired(paired)) => {
                paired.import(&self.context, number)
            }
            _ => bail!(InvalidSemaphore, "the semaphore was not made from a sync file"),
        }
    }

    /// The kind of descriptor that [`Self::export`] gives.
    pub fn exported_as(&self) -> Option<SemaphoreFile> {
        match self.link? {
            SemaphoreLink::Exported(kind) => Some(kind),
            SemaphoreLink::Imported(..) => None,
        }
    }

    /// A new descriptor. A sync file takes the signal away, as a wait does. Where the device's driver
    /// makes none, this waits for the signal and gives -1, which stands for one that is signalled.
    pub fn export(&self) -> Result<i32> {
        let signal = match &self.payload {
            Payload::Shared(shared) if self.exported_as() == Some(SemaphoreFile::Opaque) => {
                return shared.on_device.export();
            }
            Payload::Shared(shared) => shared.signal(),
            Payload::Paired(paired) => paired.next_signal(),
        };
        let Some(signal) = signal else {
            bail!(InvalidOperation, "a sync file is exported only after a signal has been enqueued")
        };
        let scheduler = &self.context.scheduler;
        ensure!(
            scheduler.hand_to_device(&signal),
            InvalidOperation,
            "no sync file can stand for a signal that waits for a user event"
        );
        let require_success = || {
            let failure = |cause| error!(OutOfResources, "the semaphore's signal failed: {cause}");
            signal.stage().map_err(failure)
        };
        match &self.payload {
            Payload::Shared(shared) => {
                shared.set_latest(None);
                require_success()?;
                shared.on_device.export()
            }
            Payload::Paired(paired) => {
                paired.take_signal(&self.context);
                scheduler.wait_for_event(&signal)?;
                require_success().map(|_| -1)
            }
        }
    }

    pub fn is_signalled(&self) -> bool {
        self.context.scheduler.flush();
        match &self.payload {
            Payload::Paired(paired) => paired.is_signalled(),
            Payload::Shared(shared) => shared.signal().is_some_and(|signal| has_ended(&signal)),
        }
    }

    fn shared(&self) -> Option<&Shared> {
        match &self.payload {
            Payload::Shared(shared) => Some(shared),
            Payload::Paired(_) => None,
        }
    }

    /// Nobody else reaches a driver's semaphore that only gives sync files, so its state is known.
    /// A command that is out of turn could lose the device.
    fn require_turn(&self, signals: bool) -> Result<()> {
        let known = self.shared().filter(|_| self.exported_as() == Some(SemaphoreFile::Sync));
        ensure!(
            known.is_none_or(|shared| shared.signal().is_none() == signals),
            InvalidOperation,
            "a semaphore that exports sync files takes one signal, and then one wait or export"
        );
        Ok(())
    }
}

impl Queue {
    fn require_semaphores(
        &self,
        semaphores: &[&Arc<Semaphore>],
        signals: bool,
        wait_list: &[&Arc<Event>],
    ) -> Result<()> {
        self.require_on_host()?;
        self.device.require_not_forked()?;
        for semaphore in semaphores {
            ensure!(
                Arc::ptr_eq(&semaphore.device, &self.device),
                InvalidCommandQueue,
                "a semaphore of the list is for another device than the queue's"
            );
            self.context.require_own(&semaphore.context, "a semaphore of the list")?;
            semaphore.require_turn(signals)?;
        }
        match wait_list.iter().find_map(|event| event.stage().err()) {
            Some(cause) => {
                Err(error!(DependencyFailed, "an event of the wait list failed: {cause}"))
            }
            None => Ok(()),
        }
    }

    /// Signals semaphores, or waits for them.
    pub fn use_semaphores(
        self: &Arc<Self>,
        semaphores: &[&Arc<Semaphore>],
        signals: bool,
        submission: Submission<'_>,
    ) -> Result<Option<Arc<Event>>> {
        self.require_semaphores(semaphores, signals, submission.wait_list)?;
        let awaited_by = |semaphore: &&Arc<Semaphore>| match &semaphore.payload {
            Payload::Paired(paired) => (!signals).then(|| paired.take_signal(&self.context)),
            Payload::Shared(shared) => shared.predecessor(signals),
        };
        let awaited: Vec<_> = semaphores.iter().map(awaited_by).collect();
        let listed = submission.wait_list.iter().copied();
        let wait_list: Vec<_> = listed.chain(awaited.iter().flatten()).collect();
        let shared = semaphores.iter().filter_map(|semaphore| semaphore.shared());
        let list: Vec<_> = shared.map(|shared| shared.on_device.clone()).collect();
        let needs_device = !list.is_empty();
        let work = if needs_device { Work::Semaphores { list, signals } } else { Work::Nothing };
        let own = Submission { wait_list: &wait_list, wants_event: true, ..submission };
        let Some(event) = self.enqueue(Command::new(self.site, work), own)? else {
            return Ok(None);
        };
        for (semaphore, awaited) in semaphores.iter().zip(&awaited) {
            match (&semaphore.payload, awaited) {
                (Payload::Shared(shared), _) => {
                    shared.set_latest(Some(Step { event: event.clone(), signals }));
                }
                (Payload::Paired(paired), Some(signal)) => {
                    paired.add_pair([signal.clone(), event.clone()]);
                }
                (Payload::Paired(paired), None) => paired.add_signal(&event),
            }
        }
        if needs_device {
            self.context.scheduler.hand_to_device(&event);
        }
        Ok(submission.wants_event.then_some(event))
    }
}
