//! Making and building programs. A build has ended by the time its call returns.

use crate::abi::{Bytes, Handle, List, Nullable, Out, Text, UserData, arcs, code, guard};
use sorrel_runtime::program::StoredBinary;
use sorrel_runtime::{Context, ErrorKind, LogicalDevice, Program, Result, bail, ensure, error};
use std::sync::Arc;

type Notify = Option<extern "C" fn(Handle<Program>, UserData)>;

/// Calls back if the build got as far as starting.
fn announce(
    outcome: Result<()>,
    program: Handle<Program>,
    notify: Notify,
    data: UserData,
) -> Result<()> {
    use ErrorKind::{BuildProgramFailure, CompileProgramFailure, LinkProgramFailure};
    let failures = [BuildProgramFailure, CompileProgramFailure, LinkProgramFailure];
    let has_run = outcome.as_ref().err().is_none_or(|error| failures.contains(&error.kind()));
    if let Some(notify) = notify.filter(|_| has_run) {
        notify(program, data);
    }
    outcome
}

entry_points!(
    fn clCreateProgramWithSource(
        context: Handle<Context>,
        strings: List<Text>,
        lengths: *const usize,
    ) -> Result<Handle<Program>> {
        let context = context.get()?;
        // SAFETY: the application's `lengths` is null, or has one length for each string.
        let lengths = unsafe { List::new(strings.count, lengths) };
        let lengths = lengths.get("lengths").unwrap_or_default();
        let mut source = Vec::new();
        for (index, string) in strings.get_some("strings")?.iter().enumerate() {
            // SAFETY: this is the length that the application gave for this string, or 0.
            let bytes = unsafe { string.with_length(lengths.get(index).copied().unwrap_or(0)) };
            let bytes = bytes.ok_or_else(|| error!(InvalidValue, "string {index} is null"))?;
            // Each string may come from a file of its own, and its length may be its buffer's.
            let bytes = bytes.strip_prefix(b"\xEF\xBB\xBF").filter(|_| index > 0).unwrap_or(bytes);
            let end = bytes.iter().position(|&byte| byte == 0).unwrap_or(bytes.len());
            source.extend_from_slice(&bytes[..end]);
        }
        Ok(Handle::publish(Program::from_source(&context, source)))
    }

    fn clCreateProgramWithIL(context: Handle<Context>, module: Bytes) -> Result<Handle<Program>> {
        Program::from_il(&*context.get()?, module.get("the module")?).map(Handle::publish)
    }

    fn clCreateProgramWithBinary(
        context: Handle<Context>,
        devices: List<Handle<LogicalDevice>>,
        lengths: *const usize,
        binaries: *const *const u8,
        statuses: *mut i32,
    ) -> Result<Handle<Program>> {
        let context = context.get()?;
        devices.get_some("devices")?;
        // SAFETY: each of the application's lists is null, or has one item for each device.
        let (lengths, binaries) =
            unsafe { (List::new(devices.count, lengths), List::new(devices.count, binaries)) };
        let devices = devices.objects("devices")?;
        devices.iter().try_for_each(|device| context.require_device(device))?;
        let (lengths, binaries) = (lengths.get("lengths")?, binaries.get("binaries")?);
        let read = |index: usize| {
            ensure!(lengths[index] > 0, InvalidValue, "binary {index} is empty");
            // SAFETY: this is the length that the application gave for this binary.
            let bytes = unsafe { Bytes::new(binaries[index], lengths[index]) };
            let binary = StoredBinary::read(bytes.get("a binary")?, &devices[index])?;
            Ok((Arc::clone(&devices[index]), binary))
        };
        let read: Vec<_> = (0..devices.len()).map(read).collect();
        for (index, result) in read.iter().enumerate().filter(|_| !statuses.is_null()) {
            let status = result.as_ref().map_or_else(|error| code(error.kind()), |_| 0);
            // SAFETY: the application's `statuses` has a place for each device.
            unsafe { statuses.add(index).write_unaligned(status) };
        }
        Ok(Handle::publish(Program::from_binaries(
            &context,
            read.into_iter().collect::<Result<_>>()?,
        )))
    }

    fn clCreateProgramWithBuiltInKernels(
        context: Handle<Context>,
        devices: List<Handle<LogicalDevice>>,
        _names: Text,
    ) -> Result<Handle<Program>> {
        let context = context.get()?;
        devices.objects("devices")?.iter().try_for_each(|device| context.require_device(device))?;
        bail!(InvalidValue, "the devices have no built-in kernels")
    }

    fn clRetainProgram(program: Handle<Program>) -> Status {
        program.retain()
    }

    fn clReleaseProgram(program: Handle<Program>) -> Status {
        program.release()
    }

    fn clSetProgramSpecializationConstant(
        program: Handle<Program>,
        id: u32,
        size: usize,
        value: *const u8,
    ) -> Status {
        // SAFETY: the application's `value` is null, or has `size` bytes.
        let value = unsafe { Bytes::new(value, size) };
        program.get()?.set_constant(id, value.get("the value")?)
    }

    fn clBuildProgram(
        program: Handle<Program>,
        devices: List<Handle<LogicalDevice>>,
        options: Text,
        notify: Notify,
        data: UserData,
    ) -> Status {
        let (built, devices) = (program.get()?, devices.objects("devices")?);
        data.require_callback(notify)?;
        announce(
            built.build(&arcs(&devices), &options.string().unwrap_or_default()),
            program,
            notify,
            data,
        )
    }

    fn clCompileProgram(
        program: Handle<Program>,
        devices: List<Handle<LogicalDevice>>,
        options: Text,
        headers: List<Handle<Program>>,
        names: *const Text,
        notify: Notify,
        data: UserData,
    ) -> Status {
        let (compiled, devices) = (program.get()?, devices.objects("devices")?);
        data.require_callback(notify)?;
        // SAFETY: the application's `names` is null, or has one name for each header.
        let names = unsafe { List::new(headers.count, names) };
        let (names, headers) = (names.get("header names")?, headers.objects("headers")?);
        let named =
            names.iter().zip(arcs(&headers)).map(|(name, header)| Some((name.string()?, header)));
        let Some(named) = named.collect::<Option<Vec<_>>>() else {
            bail!(InvalidValue, "a header's name is null")
        };
        let outcome =
            compiled.compile(&arcs(&devices), &options.string().unwrap_or_default(), &named);
        announce(outcome, program, notify, data)
    }

    /// A link that fails still returns a program, for its log.
    fn clLinkProgram(
        context: Handle<Context>,
        devices: List<Handle<LogicalDevice>>,
        options: Text,
        inputs: List<Handle<Program>>,
        notify: Notify,
        data: UserData,
        status: Out<i32>,
    ) -> NullOnError<Handle<Program>> {
        let mut program = Handle::NULL;
        let outcome = guard("clLinkProgram", context, || {
            let (context, devices) = (context.get()?, devices.objects("devices")?);
            data.require_callback(notify)?;
            let (options, inputs) =
                (options.string().unwrap_or_default(), inputs.objects("programs")?);
            let (linked, outcome) =
                Program::link(&context, &arcs(&devices), &options, &arcs(&inputs))?;
            program = Handle::publish(linked);
            announce(outcome, program, notify, data)
        });
        status.set(outcome.err().unwrap_or(0));
        Ok(program)
    }
);
