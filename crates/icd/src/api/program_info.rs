//! Queries on programs.

use crate::abi::{Handle, Info};
use opencl_sys as cl;
use sorrel_runtime::program::{BuildStatus, Origin};
use sorrel_runtime::{LogicalDevice, Program, Result};

/// The application passes a list of places, one for each device. Null places are skipped.
fn give_binaries(program: &Program, info: Info) -> Result<()> {
    let count = program.devices.len();
    let Some(places) = info.reserve(count * size_of::<*mut u8>())? else { return Ok(()) };
    for index in 0..count {
        // SAFETY: `reserve` found `count` pointers there. Each is null, or has room for the size
        // that `CL_PROGRAM_BINARY_SIZES` reports.
        program.with_binary(index, |bytes| unsafe {
            let place = places.cast::<*mut u8>().add(index).read_unaligned();
            if !place.is_null() {
                place.copy_from_nonoverlapping(bytes.as_ptr(), bytes.len());
            }
        });
    }
    Ok(())
}

entry_points!(
    fn clGetProgramInfo(handle: Handle<Program>, name: u32, info: Info) -> Status {
        let program = handle.get()?;
        match (name, &program.origin) {
            (cl::CL_PROGRAM_REFERENCE_COUNT, _) => info.uint(handle.references()?),
            (cl::CL_PROGRAM_CONTEXT, _) => info.handle(&*program.context),
            (cl::CL_PROGRAM_NUM_DEVICES, _) => info.uint(program.devices.len() as u32),
            (cl::CL_PROGRAM_DEVICES, _) => info.handles(&program.devices),
            (cl::CL_PROGRAM_SOURCE, Origin::Source(source)) => info.text(source),
            (cl::CL_PROGRAM_SOURCE, _) => info.text(""),
            (cl::CL_PROGRAM_IL, Origin::SpirV(module, _)) => info.list(module),
            (cl::CL_PROGRAM_IL, _) => info.list::<u8>(&[]),
            (cl::CL_PROGRAM_BINARY_SIZES, _) => {
                let sizes =
                    (0..program.devices.len()).map(|index| program.with_binary(index, <[u8]>::len));
                info.list(&sizes.collect::<Vec<_>>())
            }
            (cl::CL_PROGRAM_BINARIES, _) => give_binaries(&program, info),
            (cl::CL_PROGRAM_NUM_KERNELS, _) => info.ulong(program.kernel_names()?.len() as u64),
            (cl::CL_PROGRAM_KERNEL_NAMES, _) => info.text(program.kernel_names()?.join(";")),
            (
                cl::CL_PROGRAM_SCOPE_GLOBAL_CTORS_PRESENT
                | cl::CL_PROGRAM_SCOPE_GLOBAL_DTORS_PRESENT,
                _,
            ) => {
                program.kernel_names()?;
                info.flag(false)
            }
            _ => info.unknown(name),
        }
    }

    fn clGetProgramBuildInfo(
        program: Handle<Program>,
        device: Handle<LogicalDevice>,
        name: u32,
        info: Info,
    ) -> Status {
        let (program, device) = (program.get()?, device.get()?);
        let build = program.build_for(&device)?;
        match name {
            cl::CL_PROGRAM_BUILD_STATUS => info.int(match build.status {
                BuildStatus::None => cl::CL_BUILD_NONE,
                BuildStatus::InProgress => cl::CL_BUILD_IN_PROGRESS,
                BuildStatus::Failed => cl::CL_BUILD_ERROR,
                BuildStatus::Succeeded => cl::CL_BUILD_SUCCESS,
            }),
            cl::CL_PROGRAM_BUILD_OPTIONS => {
                info.text(sorrel_protocol::text::to_bytes(&build.options))
            }
            cl::CL_PROGRAM_BUILD_LOG => info.text(&build.log),
            cl::CL_PROGRAM_BINARY_TYPE if program.is_intermediate(&device)? => {
                info.uint(cl::CL_PROGRAM_BINARY_TYPE_INTERMEDIATE)
            }
            // The kinds have the API's values.
            cl::CL_PROGRAM_BINARY_TYPE => {
                info.uint(build.binary_kind().map_or(0, |kind| kind as u32))
            }
            cl::CL_PROGRAM_BUILD_GLOBAL_VARIABLE_TOTAL_SIZE => {
                info.ulong(build.global_variable_bytes())
            }
            _ => info.unknown(name),
        }
    }
);
