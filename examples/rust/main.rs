//! Renders a Mandelbulb on the first OpenCL device.
//!
//!     picture [FILE.png [WIDTH]]

use opencl3::command_queue::CommandQueue;
use opencl3::context::Context;
use opencl3::device::{CL_DEVICE_TYPE_ALL, Device, get_all_devices};
use opencl3::kernel::{ExecuteKernel, Kernel};
use opencl3::memory::{Buffer, CL_MEM_WRITE_ONLY};
use opencl3::platform::Platform;
use opencl3::program::Program;
use opencl3::types::CL_BLOCKING;
use std::error::Error;
use std::fs::File;
use std::num::NonZeroU16;
use std::process::ExitCode;
use std::time::Instant;

const USAGE: &str = "usage: picture [FILE.png [WIDTH]]";

fn main() -> ExitCode {
    render().map_or_else(
        |error| {
            eprintln!("picture: {error}");
            ExitCode::FAILURE
        },
        |()| ExitCode::SUCCESS,
    )
}

fn render() -> Result<(), Box<dyn Error>> {
    let mut arguments = std::env::args().skip(1);
    let path = arguments.next().unwrap_or_else(|| "picture.png".into());
    let width: NonZeroU16 = arguments.next().as_deref().unwrap_or("1280").parse().or(Err(USAGE))?;
    let width = usize::from(width.get());
    let height = (width * 9).div_ceil(16);

    let device = Device::new(*get_all_devices(CL_DEVICE_TYPE_ALL)?.first().ok_or("no device")?);
    println!("device  {} ({})", device.name()?, Platform::new(device.platform()?).name()?);
    let context = Context::from_device(&device)?;
    let queue = CommandQueue::create_default(&context, 0)?;

    let started = Instant::now();
    let program = Program::create_and_build_from_source(&context, include_str!("bulb.cl"), "")?;
    let kernel = Kernel::create(&program, "render")?;
    let built = started.elapsed();

    let mut pixels = vec![0u8; 3 * width * height];
    // SAFETY: the buffer has no host pointer, the argument is the kernel's only one, and the kernel
    // writes three bytes per work-item, which the blocking read then copies.
    unsafe {
        let image =
            Buffer::<u8>::create(&context, CL_MEM_WRITE_ONLY, pixels.len(), std::ptr::null_mut())?;
        ExecuteKernel::new(&kernel)
            .set_arg(&image)
            .set_global_work_sizes(&[width, height])
            .enqueue_nd_range(&queue)?;
        queue.enqueue_read_buffer(&image, CL_BLOCKING, 0, &mut pixels, &[])?;
    }
    println!(
        "time    {:.0?} to build, {:.2?} to render {width} x {height}",
        built,
        started.elapsed() - built
    );

    let file = File::create(&path).map_err(|error| format!("cannot write {path}: {error}"))?;
    let mut encoder = png::Encoder::new(file, width as u32, height as u32);
    encoder.set_color(png::ColorType::Rgb);
    encoder.write_header()?.write_image_data(&pixels)?;
    println!("file    {path}");
    Ok(())
}
