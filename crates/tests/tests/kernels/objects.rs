//! Makes the buffers, images and allocations that a case declares.

use crate::case::{Case, Object, Step};
use crate::images::{Pixels, image};
use sorrel_sys::memory::{Mapping, page_size};
use sorrel_tests::{
    Buffer, DeviceQueue, Kernel, Session, check, cl, create, device_info, platform, system,
};
use std::collections::HashMap;
use std::ffi::{CStr, c_void};
use std::ptr::{from_ref, null, null_mut};

/// An access that strays by less than this from a guarded buffer's pages is sure to fault.
const GUARD_BYTES: usize = 1 << 20;

/// Whether the device allows buffers as large as the case's.
pub fn fits(case: &Case) -> bool {
    case.steps.iter().all(|step| match *step {
        Step::Make { object: Object::Sparse { bytes }, .. } => {
            bytes as u64 <= device_info::<u64>(cl::CL_DEVICE_MAX_MEM_ALLOC_SIZE)
        }
        _ => true,
    })
}

enum Made {
    Memory(Buffer<u8>),
    Queue(DeviceQueue),
    Svm(*mut c_void),
    Usm(*mut c_void),
}

/// The objects of one run of a case, by name. No command may be pending when they are dropped.
pub struct Objects<'a> {
    session: &'a Session,
    made: Vec<Made>,
    names: HashMap<&'a str, usize>,
}

impl<'a> Objects<'a> {
    pub fn new(session: &'a Session) -> Self {
        Self { session, made: Vec::new(), names: HashMap::new() }
    }

    pub fn memory(&self, name: &str) -> &Buffer<u8> {
        match self.named(name) {
            Made::Memory(memory) => memory,
            _ => panic!("`{name}` is not a memory object"),
        }
    }

    fn named(&self, name: &str) -> &Made {
        &self.made[*self.names.get(name).unwrap_or_else(|| panic!("the case has no `{name}`"))]
    }

    pub fn set_argument(&self, kernel: &Kernel, index: u32, name: &str) -> cl::cl_int {
        type Set = unsafe extern "C" fn(cl::cl_kernel, u32, *const c_void) -> cl::cl_int;
        match *self.named(name) {
            Made::Memory(ref memory) => kernel.set(index, memory),
            Made::Queue(ref queue) => kernel.set(index, queue),
            // SAFETY: a valid kernel and a live allocation.
            Made::Svm(start) => unsafe { cl::clSetKernelArgSVMPointer(kernel.raw, index, start) },
            // SAFETY: the same, and that is the function's type.
            Made::Usm(start) => unsafe {
                extension::<Set>(c"clSetKernelArgMemPointerINTEL")(kernel.raw, index, start)
            },
        }
    }

    pub fn make(&mut self, name: &'a str, object: &Object) {
        let (session, context) = (self.session, self.session.context);
        let made = match *object {
            Object::Buffer(ref contents) => Made::Memory(session.buffer(contents)),
            Object::Guarded(ref contents) => Made::Memory(guarded(session, contents)),
            Object::Sparse { bytes } => {
                // SAFETY: a valid context and no host memory.
                let raw =
                    create(|e| unsafe { cl::clCreateBuffer(context, 0, bytes, null_mut(), e) });
                Made::Memory(Buffer::adopt(raw, bytes))
            }
            Object::Part { ref parent, origin, bytes, ref contents } => {
                let part = sub_buffer(self.memory(parent), origin, bytes);
                contents.iter().for_each(|contents| write(session, &part, contents));
                Made::Memory(part)
            }
            Object::Svm { bytes } => {
                // SAFETY: a valid context.
                let start = unsafe { cl::clSVMAlloc(context, cl::CL_MEM_READ_WRITE, bytes, 0) };
                assert!(!start.is_null(), "the device gave no SVM");
                Made::Svm(start)
            }
            Object::Usm { bytes } => Made::Usm(device_allocation(session, bytes)),
            Object::Queue { bytes, is_default } => {
                Made::Queue(session.device_queue(bytes, is_default))
            }
            Object::Pipe { packet_bytes, packets } => {
                // SAFETY: a valid context and no properties.
                let raw = create(|e| unsafe {
                    cl::clCreatePipe(context, 0, packet_bytes, packets, null(), e)
                });
                Made::Memory(Buffer::adopt(raw, 0))
            }
            Object::Image { ref size, format, ref buffer } => {
                let kind = [cl::CL_MEM_OBJECT_IMAGE2D, cl::CL_MEM_OBJECT_IMAGE3D][size.len() - 2];
                let size = [size[0], size[1], *size.get(2).unwrap_or(&1)];
                let zeros = vec![0; 16 * size.iter().product::<usize>()];
                let pixels = match buffer {
                    Some(buffer) => Pixels::Shared(self.memory(buffer)),
                    None => Pixels::Copied(&zeros),
                };
                Made::Memory(image(session, kind, format, size, pixels))
            }
        };
        self.names.insert(name, self.made.len());
        self.made.push(made);
    }
}

impl Drop for Objects<'_> {
    fn drop(&mut self) {
        type Free = unsafe extern "C" fn(cl::cl_context, *mut c_void) -> cl::cl_int;
        let context = self.session.context;
        for made in &self.made {
            match *made {
                Made::Memory(_) | Made::Queue(_) => {}
                // SAFETY: the allocation is ours, and no command uses it.
                Made::Svm(start) => unsafe { cl::clSVMFree(context, start) },
                // SAFETY: the same, and that is the function's type.
                Made::Usm(start) => unsafe {
                    check(extension::<Free>(c"clMemBlockingFreeINTEL")(context, start))
                },
            }
        }
    }
}

/// # Safety
///
/// `F` is the type of a pointer to the function.
unsafe fn extension<F: Copy>(name: &CStr) -> F {
    // SAFETY: a valid platform and a C string.
    let address =
        unsafe { cl::clGetExtensionFunctionAddressForPlatform(platform(), name.as_ptr()) };
    assert!(!address.is_null(), "the platform lacks {name:?}");
    // SAFETY: the caller's promise.
    unsafe { std::mem::transmute_copy(&address) }
}

fn device_allocation(session: &Session, bytes: usize) -> *mut c_void {
    type Allocate = unsafe extern "C" fn(
        cl::cl_context,
        cl::cl_device_id,
        *const u64,
        usize,
        u32,
        *mut cl::cl_int,
    ) -> *mut c_void;
    // SAFETY: that is the function's type, and it gets valid handles and no properties.
    create(|e| unsafe {
        let allocate = extension::<Allocate>(c"clDeviceMemAllocINTEL");
        allocate(session.context, session.device, null(), bytes, 0, e)
    })
}

pub fn sub_buffer(parent: &Buffer<u8>, origin: usize, size: usize) -> Buffer<u8> {
    let (kind, region) = (cl::CL_BUFFER_CREATE_TYPE_REGION, cl::cl_buffer_region { origin, size });
    // SAFETY: a valid buffer, and the description that `kind` asks for.
    let raw = create(|e| unsafe {
        cl::clCreateSubBuffer(parent.raw, 0, kind, from_ref(&region).cast(), e)
    });
    Buffer::adopt(raw, size)
}

fn write(session: &Session, buffer: &Buffer<u8>, contents: &[u8]) {
    let (queue, bytes, data) = (session.queue, contents.len(), contents.as_ptr().cast());
    // SAFETY: the write blocks, and its range is that of a slice.
    check(unsafe {
        cl::clEnqueueWriteBuffer(queue, buffer.raw, 1, 0, bytes, data, 0, null(), null_mut())
    });
}

/// A buffer whose last byte is the last before a guard. If it fills whole pages, its first byte is
/// also the first after one.
fn guarded(session: &Session, contents: &[u8]) -> Buffer<u8> {
    extern "C" fn unmap(_: cl::cl_mem, mapping: *mut c_void) {
        // SAFETY: this is the box below, whose mapping the dead buffer no longer uses.
        drop(unsafe { Box::from_raw(mapping.cast::<Mapping>()) });
    }
    let (bytes, open) = (contents.len(), contents.len().next_multiple_of(page_size()));
    let mapping = Mapping::sparse(open + 2 * GUARD_BYTES).expect("the system grants a mapping");
    let data = (mapping.start() + GUARD_BYTES + open - bytes) as *mut c_void;
    // SAFETY: every range lies in the new mapping, which lasts until the buffer's callback.
    unsafe {
        system::forbid(mapping.start(), GUARD_BYTES);
        system::forbid(mapping.start() + GUARD_BYTES + open, GUARD_BYTES);
        data.cast::<u8>().copy_from(contents.as_ptr(), bytes);
        let raw = create(|e| {
            cl::clCreateBuffer(session.context, cl::CL_MEM_USE_HOST_PTR, bytes, data, e)
        });
        let mapping = Box::into_raw(Box::new(mapping)).cast();
        check(cl::clSetMemObjectDestructorCallback(raw, Some(unmap), mapping));
        Buffer::adopt(raw, bytes)
    }
}
