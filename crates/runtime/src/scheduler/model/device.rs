//! A device for the model checker. As a GPU it is as lazy as the contract allows: an operation runs
//! only when somebody waits for a later fence, so a missing wait shows as a wrong byte.

use crate::device::{
    Device, DeviceKind, Fence, HostAddress, LoadedProgram, MemoryModel, Operation, Place,
    Properties, SharedMemory, Stream,
};
use crate::sync::Mutex;
use crate::{LogicalDevice, Result, bail, ensure};
use sorrel_protocol::job::Product;
use sorrel_protocol::options::Options;
use sorrel_protocol::target::Target;
use std::any::Any;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

/// The device refuses a fill with this byte.
pub const POISON: u8 = 0xEE;

pub struct Model {
    properties: Properties,
    quick: bool,
    /// The bytes that were copied outside streams: between memories, in these tests.
    pub moved: AtomicU64,
}

#[derive(Clone)]
enum Step {
    Copy(HostAddress, HostAddress, u64),
    Fill(HostAddress, u64, u8),
    Await(Point),
}

/// A stream's steps, and how many of them have run.
type Steps = Arc<Mutex<(Vec<Step>, usize)>>;

#[derive(Clone, Default)]
struct Point(Steps, usize);

impl Model {
    pub fn device(kind: DeviceKind, quick: bool) -> (Arc<LogicalDevice>, Arc<Self>) {
        let is_cpu = kind == DeviceKind::Cpu;
        Self::with_memory(
            kind,
            if is_cpu { MemoryModel::Process } else { MemoryModel::Discrete },
            quick,
        )
    }

    pub fn with_memory(
        kind: DeviceKind,
        memory_model: MemoryModel,
        quick: bool,
    ) -> (Arc<LogicalDevice>, Arc<Self>) {
        let properties = Properties {
            kind,
            target: Target::cuda(90, String::new()),
            name: "model".into(),
            vendor: String::new(),
            vendor_id: 0,
            pci_address: None,
            vendor_answers: Vec::new(),
            uuid: [0; 16],
            compute_units: 2,
            clock_mhz: 1,
            partitionable: false,
            uses_host_cores: kind == DeviceKind::Cpu,
            memory_model,
            memory_bytes: 1 << 20,
            max_allocation_bytes: 1 << 20,
            error_correction: false,
            cache_bytes: 0,
            cache_line_bytes: 64,
            local_memory_bytes: 0,
            dedicated_local_memory: false,
            constant_buffer_bytes: 0,
            argument_bytes: 0,
            printf_buffer_bytes: 0,
            max_local_size: [1; 3],
            preferred_group_multiple: 1,
            vector_bytes: 0,
            shared_memory: SharedMemory::None,
            timer_resolution_ns: 1,
        };
        let model = Arc::new(Self { properties, quick, moved: AtomicU64::new(0) });
        (LogicalDevice::root(model.clone()), model)
    }
}

impl Step {
    fn of(operation: &Operation<'_>) -> Result<Self> {
        let at = |place: Place<'_>| place.host_address().expect("the model's memory is mapped");
        match *operation {
            Operation::Copy { from, to, bytes } => Ok(Self::Copy(at(from), at(to), bytes)),
            Operation::Fill { to, bytes, pattern } => {
                ensure!(pattern[0] != POISON, OutOfResources, "the pattern is poisoned");
                Ok(Self::Fill(at(to), bytes, pattern[0]))
            }
            _ => bail!(InvalidOperation, "the model only copies and fills"),
        }
    }

    fn run(&self) {
        match *self {
            // SAFETY: the runtime keeps an operation's addresses valid until it has run.
            Self::Copy(from, to, bytes) => unsafe {
                std::ptr::copy(from.as_ptr(), to.as_ptr(), bytes as usize);
            },
            // SAFETY: as above.
            Self::Fill(to, bytes, byte) => unsafe { to.as_ptr().write_bytes(byte, bytes as usize) },
            Self::Await(ref point) => point.pass(),
        }
    }
}

impl Point {
    fn pass(&self) {
        loop {
            let mut steps = self.0.lock();
            let Some(step) = steps.0[..self.1].get(steps.1).cloned() else { return };
            let next = steps.1 + 1;
            if let Step::Await(_) = step {
                // Two streams may wait for each other by turns, so no lock is held meanwhile.
                drop(steps);
                step.run();
                steps = self.0.lock();
            } else {
                step.run();
            }
            steps.1 = steps.1.max(next);
        }
    }
}

impl Device for Model {
    fn properties(&self) -> &Properties {
        &self.properties
    }

    fn load(&self, _: &Arc<Product>, _: &Options) -> Result<Arc<dyn LoadedProgram>> {
        bail!(InvalidOperation, "the model runs no kernels")
    }

    unsafe fn execute(&self, operation: &Operation<'_>) -> Result<()> {
        shuttle::thread::yield_now();
        let step = Step::of(operation)?;
        if let Step::Copy(_, _, bytes) = step {
            self.moved.fetch_add(bytes, Ordering::Relaxed);
        }
        step.run();
        Ok(())
    }

    fn is_quick(&self, _: &Operation<'_>) -> bool {
        self.quick
    }

    fn stream(&self) -> Result<Option<Box<dyn Stream>>> {
        Ok((self.properties.kind == DeviceKind::Gpu).then(|| Box::new(Point::default()) as _))
    }
}

impl Stream for Point {
    unsafe fn submit(&mut self, operation: &Operation<'_>) -> Result<()> {
        self.0.lock().0.push(Step::of(operation)?);
        Ok(())
    }

    fn fence(&mut self, _: bool) -> Result<Arc<dyn Fence>> {
        Ok(Arc::new(Self(self.0.clone(), self.0.lock().0.len())))
    }

    fn wait_for(&mut self, fence: &dyn Fence) -> Result<()> {
        let point = (fence as &dyn Any).downcast_ref::<Self>().expect("the fence is the model's");
        self.0.lock().0.push(Step::Await(point.clone()));
        Ok(())
    }
}

impl Fence for Point {
    fn wait(&self) -> Result<()> {
        self.pass();
        Ok(())
    }

    fn time(&self) -> Result<u64> {
        Ok(sorrel_sys::clock::now())
    }
}
