//! OpenCL C, through Clang.

use super::files::Files;
use crate::error::{Error, Result};
use crate::llvm::{Builder, Context, Linkage, Module, Opcode, clang};
use sorrel_protocol::job::{Job, Output, SourceFile};
use sorrel_protocol::options::{Language, Macro};
use sorrel_protocol::text::to_os_string;
use sorrel_toolchain::cache::Cache;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

const PRELUDE: &str = "/sorrel/include/prelude.h";
/// Few programs use these functions, and declaring them is a tenth of a small program's build.
const INTEL_HEADER: &str = "/sorrel/include/intel_sub_groups.h";
const INTEL_PREFIX: &str = "intel_sub_group_";

const POISON: &str = "/sorrel/include/poison.h";

const HEADERS: &[(&str, &[u8])] = &[
    (PRELUDE, include_bytes!("prelude.h")),
    ("/sorrel/include/khronos.h", include_bytes!("khronos.h")),
    (INTEL_HEADER, include_bytes!("intel_sub_groups.h")),
    (
        "/sorrel/include/opencl-c-base.h",
        include_bytes!(concat!(env!("CLANG_HEADERS"), "/opencl-c-base.h")),
    ),
];

/// `-O2` runs no pass here: it keeps the bodies of `inline` functions and marks variables' lifetimes.
/// Real programs pun types and pass uninitialised values, so neither may count as impossible.
const FIXED_ARGUMENTS: &str = "-triple spir64 -x cl -O2 -fdeclare-opencl-builtins \
    -cl-kernel-arg-info -relaxed-aliasing -no-enable-noundef-analysis -fno-builtin \
    -fgnu-keywords -nostdsysteminc -nobuiltininc -ferror-limit 20 -fbracket-depth 1024 -Wno-psabi \
    -Wno-unknown-warning-option -fdebug-compilation-dir=. -dwarf-version=4 -I . \
    -fno-strict-float-cast-overflow";

/// Warnings that Clang 22 makes errors, although older compilers let the code pass and its meaning is plain.
const TOLERATED: &str = "incompatible-pointer-types int-conversion implicit-int return-mismatch \
    vec-elem-size c++11-narrowing register increment-bool reserved-user-defined-literal \
    dynamic-exception-spec elaborated-enum-base elaborated-enum-class invalid-constexpr \
    static-float-init missing-template-arg-list-after-template-kw";

/// Names that are not OpenCL's own, so a program may use them as it likes. Each row has what the log of
/// such a program says, and the arguments that free the names.
const OPTIONAL_NAMES: &[(&[&str], &[&str])] = &[
    (&["asm", "typeof"], &["-fno-gnu-keywords"]),
    (&["conflicting types for 'amd_"], &["-Ucl_amd_media_ops", "-Ucl_amd_media_ops2"]),
    (
        &["conflicting types for 'intel_sub_group_", "declaration of 'intel_sub_group_"],
        &["-Ucl_intel_subgroups"],
    ),
    (
        &[
            "ndrange_t'",
            "queue_t'",
            "clk_event_t'",
            "__block",
            "'enqueue_kernel'",
            "'enqueue_marker'",
            "'get_default_queue'",
            "'get_kernel_",
            "for 'ndrange_",
            "'create_user_event'",
            "'retain_event'",
            "'release_event'",
            "'is_valid_event'",
            "'set_user_event_status'",
            "'capture_event_profiling_info'",
        ],
        &["-cl-ext=-__opencl_c_device_enqueue", "-U__opencl_c_device_enqueue"],
    ),
    (&["'work_group_reduce_", "'work_group_scan_"], &["-Ucl_khr_work_group_uniform_arithmetic"]),
    (
        &["'async_work_group_copy_"],
        &["-Ucl_khr_extended_async_copies", "-Ucl_khr_async_work_group_copy_fence"],
    ),
];

/// What Clang says of a declaration whose name is taken.
const CLASHES: &[&str] =
    &["redefinition", "conflicting types", "redeclar", "definition of builtin", "declaration of '"];

pub fn translate(
    context: Context,
    text: &SourceFile,
    headers: &[SourceFile],
    job: &Job,
    output: &mut Output,
) -> Result<Module> {
    let own = || [text].into_iter().chain(headers);
    let mut arguments = arguments(job);
    let mut folder = PathBuf::new();
    if crate::middle::is_for_debugger(&job.options) {
        // A cached result could name files that have since been deleted.
        output.cacheable = false;
        let files: Vec<_> = own().collect();
        match Cache::open().and_then(|cache| cache.save_sources(&files)) {
            Ok(saved) => folder = saved,
            Err(cause) => output.log += &format!("note: a debugger will find no source: {cause}\n"),
        }
        let directory = job.directory.clone().unwrap_or_default();
        arguments.extend(["-fdebug-compilation-dir".into(), directory.into()]);
    }
    // The program's own headers come before all others.
    arguments.splice(0..0, ["-I".into(), folder.join(".").into()]);
    arguments.extend([
        "-main-file-name".into(),
        to_os_string(&text.name),
        folder.join(to_os_string(&text.name)).into(),
    ]);

    let mut read = |arguments: &[OsString], poison: &str| {
        let mut files = Files::new(job);
        files.add(Path::new(POISON), poison.as_bytes());
        HEADERS.iter().for_each(|(name, bytes)| files.add(Path::new(name), bytes));
        own().for_each(|file| files.add(&folder.join(to_os_string(&file.name)), &file.bytes));
        let translation = clang::translate(context, arguments, &mut files);
        output.dependencies.append(&mut files.dependencies);
        output.cacheable &= !translation.reads_clock;
        (translation.module, String::from_utf8_lossy(&files.log).into_owned())
    };
    // A use that an included file or a macro hides either fails, or calls the program's own overload.
    let is_final = |module: Module| !module.functions().any(|it| it.name().contains(INTEL_PREFIX));
    let is_named = own().any(|file| String::from_utf8_lossy(&file.bytes).contains(INTEL_PREFIX));
    let quick = (!is_named).then(|| read(&arguments, "")).filter(|it| it.0.is_some_and(is_final));
    arguments.extend(["-include".into(), INTEL_HEADER.into()]);
    let (mut module, mut log) = quick.unwrap_or_else(|| read(&arguments, ""));
    if module.is_none()
        && let Some((freeing, poison)) = way_to_free_names(&log)
        && let second @ (Some(_), _) = read(&[arguments, freeing].concat(), &poison)
    {
        (module, log) = second;
    }
    output.log += &log;
    let module = module.ok_or(Error::Source)?;

    saturate_only_constants(module);
    if job.options.language >= Some(Language::C20) {
        super::blocks::complete(module)?;
    }
    // C99 expects a second definition of an `inline` function elsewhere. No OpenCL program has one.
    for function in module.definitions() {
        if function.linkage() == Linkage::LLVMAvailableExternallyLinkage {
            function.set_linkage(Linkage::LLVMLinkOnceODRLinkage);
        }
    }
    run_constructors(module)?;
    Ok(module)
}

/// The arguments of a second reading, and the text of [`POISON`] for it.
///
/// Without a macro, the code under its `#ifdef` is gone, and so is any true error there. So only a
/// program that declares one of the names may test the macro.
fn way_to_free_names(log: &str) -> Option<(Vec<OsString>, String)> {
    let mentions = |text: &str, words: &[&str]| words.iter().any(|word| text.contains(word));
    let errors = log.lines().filter_map(|line| Some(line.split_once(": error: ")?.1));
    let (mut arguments, mut poison) = (Vec::new(), String::new());
    for (signs, words) in OPTIONAL_NAMES.iter().filter(|(signs, _)| mentions(log, signs)) {
        arguments.extend(words.iter().map(OsString::from));
        if !errors.clone().any(|error| mentions(error, CLASHES) && mentions(error, signs)) {
            let macros = words.iter().filter_map(|word| word.strip_prefix("-U"));
            poison.extend(macros.map(|name| format!("#pragma GCC poison {name}\n")));
        }
    }
    let last = ["-include".into(), POISON.into()];
    (!arguments.is_empty()).then(|| ([arguments, last.into()].concat(), poison))
}

/// Programs write `int best = INFINITY`. To LLVM a conversion that is out of range gives no value at
/// all, so Clang is asked for ones that saturate. On x86 those are slower, and only a constant's stays.
fn saturate_only_constants(module: Module) {
    let kinds =
        [("llvm.fptosi.sat.", Opcode::LLVMFPToSI), ("llvm.fptoui.sat.", Opcode::LLVMFPToUI)];
    for (prefix, opcode) in kinds {
        let intrinsics = module.functions().filter(|it| it.name().starts_with(prefix));
        let calls = intrinsics.flat_map(|it| it.calls()).filter(|it| !it.operand(0).is_constant());
        for call in calls.collect::<Vec<_>>() {
            call.replace(Builder::before(call).cast(opcode, call.operand(0), call.ty()));
        }
    }
}

/// Nothing runs before a program's first kernel, so its variables must get their values here.
fn run_constructors(module: Module) -> Result<()> {
    let has_any = || {
        let list = module.variables().find(|variable| variable.name() == "llvm.global_ctors");
        list.is_some_and(|list| list.value_type().array_length() > 0)
    };
    if has_any() {
        module.run_passes("function(sroa),globalopt", None);
    }
    if has_any() { Err(Error::LateConstructor) } else { Ok(()) }
}

fn arguments(job: &Job) -> Vec<OsString> {
    let options = &job.options;
    let mut words: Vec<String> = FIXED_ARGUMENTS.split_whitespace().map(String::from).collect();
    words.extend(language_arguments(job));
    let switches = [
        (options.single_precision_constant, "-cl-single-precision-constant"),
        (options.correctly_rounded_divide_sqrt, "-cl-fp32-correctly-rounded-divide-sqrt"),
        (options.mad_enable, "-cl-mad-enable"),
        (options.no_signed_zeros, "-cl-no-signed-zeros"),
        (options.unsafe_math, "-cl-unsafe-math-optimizations"),
        // Programs mask with `-INFINITY` under these two options as well. With Clang's own switches
        // LLVM would drop such a mask, and it gains speed only from the absence of NaNs.
        (options.finite_math_only, "-menable-no-nans"),
        (options.finite_math_only, "-U__FINITE_MATH_ONLY__"),
        (options.finite_math_only, "-D__FINITE_MATH_ONLY__=1"),
        (options.fast_relaxed_math, "-D__FAST_RELAXED_MATH__=1"),
        (options.fast_relaxed_math, "-D__FAST_MATH__=1"),
        (options.uniform_work_group_size, "-cl-uniform-work-group-size"),
        (options.no_warnings, "-w"),
        (job.listing.is_none() && job.target.checks.is_none(), "-discard-value-names"),
        (!options.debug, "-gno-column-info"),
        (options.warnings_are_errors, "-Werror"),
        (!options.unsafe_math, "-ffp-contract=on"),
        (crate::middle::is_for_debugger(options), "-debug-info-kind=standalone"),
        (!crate::middle::is_for_debugger(options), "-debug-info-kind=line-tables-only"),
    ];
    words.extend(switches.into_iter().filter(|(on, _)| *on).map(|(_, word)| word.into()));
    if !options.warnings_are_errors {
        words.extend(TOLERATED.split_whitespace().map(|warning| format!("-Wno-error={warning}")));
    }
    words.extend(options.silenced_warnings.iter().map(|warning| format!("-Wno-{warning}")));
    words.extend(["-include".into(), PRELUDE.into()]);
    for definition in &options.macros {
        words.extend(match definition {
            Macro::Define(text) => ["-D".into(), text.clone()],
            Macro::Undefine(name) => ["-U".into(), name.clone()],
        });
    }
    let folders = options.include_folders.iter().flat_map(|path| ["-I".into(), path.into()]);
    words.iter().map(|word| to_os_string(word)).chain(folders).collect()
}

/// The language version, and the macros of the extensions and features that the target has.
fn language_arguments(job: &Job) -> Vec<String> {
    let language = job.options.language.unwrap_or(Language::C12);
    let standard = match language {
        Language::C10 => "1.0",
        Language::C11 => "1.1",
        Language::C12 => "1.2",
        Language::C20 => "2.0",
        Language::C30 | Language::C31 => "3.0",
        Language::Cxx10 => "C++1.0",
        Language::Cxx2021 => "C++2021",
    };
    let mut words = vec![format!("-cl-std=CL{standard}")];
    let (features, floats) = (job.target.features, job.target.floats);
    let offered = features.iter().filter(|row| row.since <= language);
    let names = offered.filter(|row| row.has_macro).map(|row| row.name);
    let enabled: String = names.clone().map(|name| format!(",+{name}")).collect();
    words.push(format!(
        "-cl-ext=-all,+cl_clang_storage_class_specifiers,+__cl_clang_bitfields{enabled}"
    ));
    // Clang defines only the macros that it knows, and some of those only from OpenCL C 2.0 on.
    words.extend(names.map(|name| format!("-D{name}=1")));
    words.extend(["-D__OPENCL_VERSION__=310".into(), "-DCL_VERSION_3_1=310".into()]);
    words.extend(job.target.dialect.macros.iter().map(|definition| format!("-D{definition}")));
    if language >= Language::Cxx10 {
        // Nothing runs after a program's last kernel either.
        words.extend(["-fno-threadsafe-statics".into(), "-fc++-static-destructors=none".into()]);
        // As in C, a function that ends without a `return` gives some value.
        words.push("-fno-strict-return".into());
    }
    if language == Language::C31 {
        words.extend(["-U__OPENCL_C_VERSION__".into(), "-D__OPENCL_C_VERSION__=310".into()]);
    }
    // Programs that test for a sub-group extension use the core functions too, in any version.
    if features.has("__opencl_c_subgroups") {
        words.push("-D__opencl_subgroup_builtins=1".into());
    }
    if !features.has("__opencl_c_images") {
        words.push("-U__IMAGE_SUPPORT__".into());
    }
    if floats.single.fused_fma {
        words.push("-DFP_FAST_FMAF=1".into());
    }
    if floats.double.fused_fma && features.has("cl_khr_fp64") {
        words.push("-DFP_FAST_FMA=1".into());
    }
    words
}
