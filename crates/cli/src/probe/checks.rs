//! The small programs that a probe runs on a device.

use super::child::evidence;
use super::properties::version;
use super::{Step, samples};
use anyhow::{Result, anyhow, bail, ensure};
use sorrel_client::{Argument, Context, Device, Error, Memory, Program, Query, Queue, cl};

const ITEMS: usize = 64;

/// Each kernel is named `check`, and turns element `i` of its buffer from `i` into `3 * i + 1`.
const PLAIN: &str =
    "__kernel void check(__global int *x) { x[get_global_id(0)] = 3 * x[get_global_id(0)] + 1; }";

/// A `float` would lose the small term.
const DOUBLE: &str = "#pragma OPENCL EXTENSION cl_khr_fp64 : enable
__kernel void check(__global int *x) {
    double sum = 1e12 * (1 + get_global_id(0)) + 3 * x[get_global_id(0)] + 1;
    x[get_global_id(0)] = (int)(sum - 1e12 * (1 + get_global_id(0)));
}";

const HALF: &str = "#pragma OPENCL EXTENSION cl_khr_fp16 : enable
__kernel void check(__global int *x) { x[get_global_id(0)] = (int)((half)x[get_global_id(0)] * (half)3 + (half)1); }";

const IMAGE: &str = "__kernel void check(__global int *x, __read_only image2d_t image) {
    const sampler_t nearest = CLK_NORMALIZED_COORDS_FALSE | CLK_ADDRESS_NONE | CLK_FILTER_NEAREST;
    x[get_global_id(0)] = 3 * (int)read_imagef(image, nearest, (int2)(get_global_id(0), 0)).z + 1;
}";

/// Options, each with the first version of OpenCL whose devices should take it. The specification
/// has `-g` from 2.0 on, but libraries such as clBLAS pass it to every driver.
const OPTIONS: [(&str, (u32, u32)); 15] = [
    ("-g", (1, 0)),
    ("-w", (1, 0)),
    ("-Werror", (1, 0)),
    ("-D NAME=1", (1, 0)),
    ("-I .", (1, 0)),
    ("-cl-opt-disable", (1, 0)),
    ("-cl-single-precision-constant", (1, 0)),
    ("-cl-denorms-are-zero", (1, 0)),
    ("-cl-mad-enable", (1, 0)),
    ("-cl-no-signed-zeros", (1, 0)),
    ("-cl-unsafe-math-optimizations", (1, 0)),
    ("-cl-finite-math-only", (1, 0)),
    ("-cl-fast-relaxed-math", (1, 0)),
    ("-cl-std=CL1.1", (1, 1)),
    ("-cl-kernel-arg-info", (1, 2)),
];

pub fn run(device: Device, goal: Step, begin: impl Fn(Step)) -> Result<()> {
    // The steps on the way to another goal have passed already.
    let begin = |step| {
        if goal == Step::Result {
            begin(step);
        }
    };
    begin(Step::Context);
    let context = Context::new(device)?;
    begin(Step::Queue);
    let queue = context.queue()?;
    begin(Step::Build);
    let is_wide = device.value::<u32>(cl::DEVICE_ADDRESS_BITS)? == 64;
    let source = |text| context.source_program(text)?.build("");
    let (program, items, image) = match goal {
        Step::Options => return options(&context),
        Step::Log => return log(&context),
        Step::Double => (source(DOUBLE)?, ITEMS, None),
        Step::Half => (source(HALF)?, ITEMS, None),
        Step::Images => (source(IMAGE)?, ITEMS, Some(ramp(&context, &queue)?)),
        Step::SpirV => (il_program(&context, &samples::spirv(is_wide))?.build("")?, 1, None),
        Step::Spir => {
            let program = context.binary_program(&samples::spir(is_wide))?;
            (program.build("-x spir -spir-std=1.2")?, 1, None)
        }
        _ => (source(PLAIN)?, ITEMS, None),
    };
    let kernel = program.kernel("check")?;

    begin(Step::Launch);
    let mut values: Vec<i32> = (0..items as i32).collect();
    let buffer = context.buffer(size_of_val(&values[..]))?;
    queue.write(&buffer, bytemuck::cast_slice(&values))?;
    for (index, memory) in (0..).zip([&buffer].into_iter().chain(&image)) {
        kernel.set(index, Argument::Memory(memory))?;
    }
    queue.launch(&kernel, &[items], &[])?;
    queue.finish()?;

    begin(Step::Result);
    queue.read(&buffer, bytemuck::cast_slice_mut(&mut values))?;
    (0..).zip(values).try_for_each(|(index, value)| {
        ensure!(
            value == 3 * index + 1,
            "element {index} of the result is {value}, not {}",
            3 * index + 1
        );
        Ok(())
    })
}

/// An image whose pixels hold their own column.
fn ramp(context: &Context, queue: &Queue) -> Result<Memory> {
    let pixels: Vec<_> = (0..ITEMS).map(|column| [column as f32; 4]).collect();
    let image = context.image([cl::RGBA, cl::FLOAT], ITEMS, 1)?;
    queue.write(&image, bytemuck::cast_slice(&pixels))?;
    Ok(image)
}

fn device_version(context: &Context) -> Result<(u32, u32)> {
    Ok(version(&context.device().text(cl::DEVICE_VERSION)?).unwrap_or((1, 0)))
}

fn il_program(context: &Context, il: &[u8]) -> Result<Program> {
    let is_core = device_version(context)? >= (2, 1);
    Ok(if is_core { context.il_program(il) } else { context.il_program_khr(il) }?)
}

fn options(context: &Context) -> Result<()> {
    let version = device_version(context)?;
    let options: Vec<_> =
        OPTIONS.iter().filter(|(_, since)| *since <= version).map(|row| row.0).collect();
    let build = |options: &str| context.source_program(PLAIN)?.build(options);
    if build(&options.join(" ")).is_ok() {
        return Ok(());
    }
    let refusal =
        |option: &&str| Some(format!("{option}: {}", evidence(&build(option).err()?.into())[0]));
    let refusals: Vec<_> = options.iter().filter_map(refusal).collect();
    if refusals.is_empty() { Ok(()) } else { Err(anyhow!(refusals.join("\n"))) }
}

fn log(context: &Context) -> Result<()> {
    match context.source_program("__kernel void check() { undeclared = 1; }")?.build("") {
        Err(Error::Build { log, .. }) if !log.is_empty() => Ok(()),
        Err(error) => Err(error.into()),
        Ok(_) => bail!("clBuildProgram accepted a kernel that uses an undeclared variable"),
    }
}
