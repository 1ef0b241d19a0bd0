//! `sorrel build`.

use crate::explain;
use crate::output::{self, BOLD, ERROR, Progress, WARNING, counted, printable};
use anyhow::{Context, Result, bail, ensure};
use clap::ValueEnum;
use serde_json::json;
use sorrel_libcuda::Driver;
use sorrel_protocol::job::{Goal, Input, Job, Listing, Output, SourceFile, Specialisation};
use sorrel_protocol::metadata::{ArgumentKind, Executable, Kernel};
use sorrel_protocol::shader::Shaders;
use sorrel_protocol::target::{
    Architecture, CpuTarget, CpuVendor, Generator, Lowering, SimdLevel, Target, VulkanTarget,
};
use sorrel_protocol::text;
use sorrel_toolchain::binary::{self, Binary};
use sorrel_toolchain::options::{self, Stage};
use std::ffi::OsString;
use std::fs::File;
use std::io::{Read, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

/// Compile OpenCL C, SPIR-V or SPIR with no host program
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  sorrel build blur.cl --options='-D RADIUS=3'       check that it compiles
  sorrel build blur.cl --explain --local-size 16,16  see how such a launch is vectorised
  sorrel build blur.cl --target sm_90 --emit asm     print PTX; this needs no GPU
  sorrel build blur.cl -o blur.bin                   make a binary for clCreateProgramWithBinary")]
pub struct Arguments {
    file: PathBuf,
    /// Build options, as for clBuildProgram
    #[arg(long, default_value = "", hide_default_value = true, allow_hyphen_values = true)]
    options: OsString,
    /// host, sse4.2, avx2, avx512, neon, armv8.2, vulkan, or an NVIDIA GPU such as sm_90
    #[arg(long, default_value = "host")]
    target: String,
    /// What to write [default: a binary, if there is an output file]
    #[arg(long, value_enum, requires_ifs([("binary", "output"), ("spirv", "output")]))]
    emit: Option<Emit>,
    /// Where to write it [default: standard output, for text]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Say, by source line, what the optimiser did and why
    #[arg(long)]
    explain: bool,
    /// Print the log, the kernels and the optimiser's remarks as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten, next_help_heading = "The code that the device makes for a repeated launch")]
    launch: Launch,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum Emit {
    /// A program binary
    Binary,
    /// Assembly, PTX, or SPIR-V as text
    Asm,
    /// Vulkan's shaders, as KERNEL.spv in the output folder
    Spirv,
    /// LLVM IR, after inlining and clean-up
    Clean,
    /// Sorrel's IR, after the work-group passes
    Ir,
    /// LLVM IR, as it goes to code generation
    Llvm,
}

#[derive(clap::Args)]
struct Launch {
    /// The kernel, if there are several
    #[arg(long, value_name = "NAME")]
    kernel: Option<String>,
    /// The local size, such as 256 or 16,16
    #[arg(long, value_name = "SIZE", value_parser = size)]
    local_size: Option<[u64; 3]>,
    /// The global size
    #[arg(long, value_name = "SIZE", value_parser = size)]
    global_size: Option<[u64; 3]>,
    /// The value of an integer argument, by its name or index
    #[arg(long = "arg", value_name = "NAME=VALUE")]
    arguments: Vec<String>,
    /// Allow for buffers that overlap
    #[arg(long)]
    overlap: bool,
}

/// NVIDIA's compute capabilities, from the oldest that Sorrel runs on.
const GPUS: [u32; 20] =
    [50, 52, 53, 60, 61, 62, 70, 72, 75, 80, 86, 87, 89, 90, 100, 101, 103, 110, 120, 121];

const MAX_INPUT_BYTES: u64 = 256 << 20;

fn size(text: &str) -> Result<[u64; 3]> {
    let mut size = [1; 3];
    for (dimension, part) in text.split([',', 'x']).enumerate() {
        let extent: std::num::NonZeroU64 = part.trim().parse()?;
        *size.get_mut(dimension).context("a size has at most three numbers")? = extent.get();
    }
    Ok(size)
}

fn target(name: &str) -> Result<Target> {
    if let Some(&sm) = GPUS.iter().find(|sm| name == format!("sm_{sm}")) {
        return Ok(Target::cuda(sm, String::new()));
    }
    if name == "vulkan" {
        return Ok(Target::vulkan(VulkanTarget::FULL, String::new(), 1024));
    }
    let host = sorrel_cpu::detect_processor();
    if name == "host" {
        return Ok(sorrel_cpu::target(host?));
    }
    let Some(&(_, level)) = SimdLevel::NAMED.iter().find(|level| level.0 == name) else {
        bail!(
            "the target {name:?} is unknown; use host, sse4.2, avx2, avx512, neon, armv8.2, vulkan or one of sm_50 to sm_121"
        );
    };
    let host = host.ok();
    let vendor = match level.architecture() {
        Architecture::AArch64 => CpuVendor::Arm,
        Architecture::X86_64 => {
            let alike = host.filter(|host| host.level.architecture() == Architecture::X86_64);
            alike.map_or(CpuVendor::Other, |host| host.vendor)
        }
    };
    let lowering = host.map_or(Lowering::Vector, |host| host.lowering);
    Ok(sorrel_cpu::target(CpuTarget { level, vendor, lowering }))
}

fn read_input(path: &Path) -> Result<Input> {
    let mut bytes = Vec::new();
    let read =
        File::open(path).and_then(|file| file.take(MAX_INPUT_BYTES + 1).read_to_end(&mut bytes));
    let size = read.with_context(|| format!("cannot read {}", path.display()))? as u64;
    ensure!(
        size <= MAX_INPUT_BYTES,
        "{} is over {}",
        path.display(),
        output::bytes(MAX_INPUT_BYTES)
    );
    let magic = bytes.first_chunk().map(|word| u32::from_le_bytes(*word));
    Ok(if magic.is_some_and(|magic| [magic, magic.swap_bytes()].contains(&0x0723_0203)) {
        Input::SpirV { bytes, constants: Vec::new() }
    } else if binary::is_spir(&bytes) {
        Input::Spir(bytes)
    } else {
        let name = text::from_bytes(path.as_os_str().as_encoded_bytes());
        Input::Source { text: SourceFile { name, bytes }, headers: Vec::new() }
    })
}

impl Launch {
    fn is_given(&self) -> bool {
        let sized = self.local_size.or(self.global_size).is_some();
        sized || self.kernel.is_some() || self.overlap || !self.arguments.is_empty()
    }

    fn specialisation(&self, kernels: &[Kernel]) -> Result<Specialisation> {
        let names =
            kernels.iter().map(|kernel| kernel.name.as_str()).collect::<Vec<_>>().join(", ");
        let kernel = match (&self.kernel, kernels) {
            (_, []) => bail!("the program has no kernel"),
            (None, [only]) => only,
            (None, _) => bail!("choose a kernel with --kernel: {names}"),
            (Some(name), _) => kernels
                .iter()
                .find(|kernel| kernel.name == *name)
                .with_context(|| format!("there is no kernel {name}, only {names}"))?,
        };
        if let Some(local) = self.local_size {
            let (items, limit) = (
                local.into_iter().fold(1, u64::saturating_mul),
                sorrel_protocol::abi::MAX_CPU_GROUP_SIZE,
            );
            ensure!(items <= limit, "a group has at most {limit} work-items, not {items}");
            let divides =
                self.global_size.is_none_or(|global| (0..3).all(|d| global[d] % local[d] == 0));
            ensure!(divides, "the local size does not divide the global size");
        }
        let scalars = self
            .arguments
            .iter()
            .map(|text| scalar(kernel, text).with_context(|| format!("--arg {text}")));
        Ok(Specialisation {
            kernel: kernel.name.clone(),
            local_size: self.local_size,
            global_size: self.global_size,
            zero_offset: true,
            disjoint_buffers: !self.overlap,
            scalars: scalars.collect::<Result<_>>()?,
            ..Specialisation::default()
        })
    }
}

/// The index and bits of the argument that `NAME=VALUE` sets.
fn scalar(kernel: &Kernel, text: &str) -> Result<(u32, u64)> {
    let (name, value) = text.split_once('=').context("it is not NAME=VALUE")?;
    let found = (0u32..).zip(&kernel.arguments).find(|(index, argument)| {
        name == index.to_string() || argument.info.as_ref().is_some_and(|info| info.name == name)
    });
    let (index, argument) =
        found.with_context(|| format!("{} has no such argument", kernel.name))?;
    ensure!(argument.kind == ArgumentKind::Integer, "the argument is not an integer");
    let (value, bits): (i128, _) = (value.parse()?, 8 * argument.size);
    ensure!(
        (-1 << (bits - 1)..1 << bits).contains(&value),
        "the value does not fit in {bits} bits"
    );
    Ok((index, (value & ((1 << bits) - 1)) as u64))
}

fn kernels(output: &Output) -> &[Kernel] {
    let executable = output.product.as_ref().and_then(|product| product.executable.as_ref());
    executable.map_or(&[], |executable| &executable.kernels)
}

fn compile(arguments: &Arguments, job: &Job) -> Result<Output> {
    let _progress = Progress::new(&format!("Compiling {}", arguments.file.display()));
    if !arguments.launch.is_given() {
        return Ok(sorrel_toolchain::build(job));
    }
    let general = sorrel_toolchain::build(&Job { listing: None, ..job.clone() });
    let Some(product) = &general.product else { return Ok(general) };
    let goal = Goal::Specialised(arguments.launch.specialisation(kernels(&general))?);
    let inputs = vec![Input::Module(product.module.clone())];
    let mut special = sorrel_toolchain::build(&Job { inputs, goal, ..job.clone() });
    special.log.insert_str(0, &general.log);
    Ok(special)
}

pub fn run(arguments: &Arguments) -> Result<ExitCode> {
    let target = target(&arguments.target)?;
    let parsed =
        options::parse(&text::from_bytes(arguments.options.as_encoded_bytes()), Stage::Build)?;
    let notes = parsed.notes(target.features);
    let mut job =
        Job::new(vec![read_input(&arguments.file)?], parsed.options, target, Goal::Executable);
    job.listing = match arguments.emit {
        None | Some(Emit::Binary | Emit::Spirv) => None,
        Some(Emit::Asm) => Some(Listing::Assembly),
        Some(Emit::Clean) => Some(Listing::Clean),
        Some(Emit::Ir) => Some(Listing::Ir),
        Some(Emit::Llvm) => Some(Listing::Llvm),
    };
    refuse_conflicts(arguments, &job)?;
    if job.listing.is_none()
        && let Generator::Cuda { sm } = job.target.generator
        && let Ok(driver) = Driver::get()
        && driver.devices().into_iter().any(|device| driver.architecture(device) == Ok(sm))
    {
        // Where there is such a GPU, its driver makes the machine code.
        job.target.driver = driver.identity();
    }

    let mut output = compile(arguments, &job)?;
    output.log.insert_str(0, &notes);
    let executable = output.product.as_ref().and_then(|product| product.executable.as_ref());
    if let (Some(Emit::Spirv), Some(folder)) = (arguments.emit, &arguments.output) {
        executable.map(|executable| write_shaders(folder, executable)).transpose()?;
    } else if let (Some(path), Some(product)) = (&arguments.output, &output.product) {
        let contents = output.listing.take().map(String::into_bytes).unwrap_or_else(|| {
            let (module, executable) = (product.module.clone(), product.executable.clone());
            let kind = binary::Kind::Executable;
            Binary { kind, options: job.options.clone(), module, executable }.encode(&job.target)
        });
        output::write_file(path, &contents)?;
    }
    report(arguments, &output)?;
    Ok(ExitCode::from(u8::from(output.product.is_none())))
}

fn write_shaders(folder: &Path, executable: &Executable) -> Result<()> {
    let shaders =
        Shaders::from_bytes(&executable.code).context("the compiler's output is damaged")?;
    std::fs::create_dir_all(folder).with_context(|| format!("cannot make {}", folder.display()))?;
    executable.kernels.iter().zip(shaders.kernels).try_for_each(|(kernel, shader)| {
        // A name from SPIR-V may hold any character.
        let name = kernel.name.replace('%', "%25").replace('/', "%2F");
        output::write_file(&folder.join(name + ".spv"), bytemuck::cast_slice(&shader.words))
    })
}

fn refuse_conflicts(arguments: &Arguments, job: &Job) -> Result<()> {
    let is_vulkan = matches!(job.target.generator, Generator::Vulkan(_));
    ensure!(is_vulkan || arguments.emit != Some(Emit::Spirv), "--emit spirv needs --target vulkan");
    if !matches!(job.target.generator, Generator::Cpu(_)) {
        let is_shown = !is_vulkan || !arguments.launch.is_given();
        ensure!(is_shown, "only the CPU and NVIDIA targets show the code for one launch");
        let has_ir = is_vulkan || job.listing != Some(Listing::Ir);
        ensure!(has_ir, "only the CPU and Vulkan targets have Sorrel's IR");
    }
    if let Some(path) = &arguments.output {
        let same = path
            .canonicalize()
            .is_ok_and(|path| arguments.file.canonicalize().is_ok_and(|file| file == path));
        ensure!(!same, "the output would overwrite the input, {}", path.display());
        let general = job.listing.is_some() || !arguments.launch.is_given();
        ensure!(general, "a binary serves every launch: with a launch, use --emit asm, ir or llvm");
    }
    Ok(())
}

fn report(arguments: &Arguments, output: &Output) -> Result<()> {
    let (succeeded, kernels) = (output.product.is_some(), kernels(output));
    if arguments.json {
        let kernels: Vec<_> = kernels.iter().map(explain::json).collect();
        let (log, listing) = (&output.log, &output.listing);
        return output::print_json(
            &json!({"ok": succeeded, "log": log, "kernels": kernels, "listing": listing}),
        );
    }
    output.log.lines().for_each(print_log_line);
    if let Some(listing) = &output.listing {
        std::io::stdout().write_all(listing.as_bytes())?;
    }
    if arguments.explain {
        explain::print(kernels);
    } else if succeeded && arguments.emit.is_none() && arguments.output.is_none() {
        let file = printable(&arguments.file.to_string_lossy());
        println!("{file} compiles: {}", counted(kernels.len(), "kernel"));
    }
    Ok(())
}

/// Colours a line of the log as Clang would.
fn print_log_line(line: &str) {
    let line = printable(line);
    let severities = [("error: ", ERROR), ("warning: ", WARNING), ("note: ", BOLD)];
    let found =
        severities.iter().find_map(|(word, style)| Some((line.split_once(word)?, word, style)));
    match found.filter(|_| !line.starts_with(' ')) {
        Some(((place, text), word, style)) => {
            anstream::eprintln!("{BOLD}{place}{BOLD:#}{style}{word}{style:#}{BOLD}{text}{BOLD:#}");
        }
        None => eprintln!("{line}"),
    }
}
