//! Turns a program's option string into [`Options`].

mod words;

use sorrel_protocol::features::Features;
use sorrel_protocol::options::{AssemblerOptions, Language, Macro, Options};
use sorrel_protocol::text::{from_bytes, to_os_string};
use words::split;

/// The call that the options were given to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stage {
    Build,
    Compile,
    Link,
}

#[derive(Clone, Debug, Default)]
pub struct Parsed {
    pub options: Options,
    /// Other compilers' options, as they were written.
    ignored: Vec<String>,
    /// `-x clc++`, beside which `-cl-std` names the C that AMD's C++ builds on.
    is_amd_cxx: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum OptionError {
    #[error("unknown build option '{0}'")]
    Unknown(String),
    #[error("the build option '{0}' needs a value")]
    MissingValue(String),
    #[error("the build option '{option}' cannot take '{value}': it takes {expected}")]
    BadValue { option: &'static str, value: String, expected: &'static str },
    #[error("the build option '{option}' is only valid {place}")]
    Misplaced { option: &'static str, place: &'static str },
    #[error("the build options open a quotation that they never close, at {0}")]
    OpenQuote(String),
}

type Field = fn(&mut Options) -> &mut bool;

/// The options that take no value. Program binaries store these spellings.
const SWITCHES: &[(&str, Field)] = &[
    ("-cl-single-precision-constant", |o| &mut o.single_precision_constant),
    ("-cl-denorms-are-zero", |o| &mut o.denorms_are_zero),
    ("-cl-fp32-correctly-rounded-divide-sqrt", |o| &mut o.correctly_rounded_divide_sqrt),
    ("-cl-opt-disable", |o| &mut o.opt_disable),
    ("-cl-mad-enable", |o| &mut o.mad_enable),
    ("-cl-no-signed-zeros", |o| &mut o.no_signed_zeros),
    ("-cl-unsafe-math-optimizations", |o| &mut o.unsafe_math),
    ("-cl-finite-math-only", |o| &mut o.finite_math_only),
    ("-cl-fast-relaxed-math", |o| &mut o.fast_relaxed_math),
    ("-cl-uniform-work-group-size", |o| &mut o.uniform_work_group_size),
    ("-cl-kernel-arg-info", |o| &mut o.kernel_arg_info),
    ("-w", |o| &mut o.no_warnings),
    ("-Werror", |o| &mut o.warnings_are_errors),
    ("-g", |o| &mut o.debug),
    ("-create-library", |o| &mut o.create_library),
    ("-enable-link-options", |o| &mut o.enable_link_options),
    ("-sorrel-no-source", |o| &mut o.omit_source),
];

const MAX_REGISTERS: &str = "-cl-nv-maxrregcount";
const ASSEMBLER_LEVEL: &str = "-cl-nv-opt-level";
const ASSEMBLER_VERBOSE: &str = "-cl-nv-verbose";

const LANGUAGES: &[(&str, Language)] = &[
    ("CL1.0", Language::C10),
    ("CL1.1", Language::C11),
    ("CL1.2", Language::C12),
    ("CL2.0", Language::C20),
    ("CL3.0", Language::C30),
    ("CL3.1", Language::C31),
    ("CLC++", Language::Cxx10),
    ("CLC++1.0", Language::Cxx10),
    ("CLC++2021", Language::Cxx2021),
];

/// Standard options that grant a freedom which Sorrel has no use for.
const PERMISSIONS: &[&str] = &["-cl-strict-aliasing", "-cl-no-subgroup-ifp"];

/// Other vendors' options, none of which changes what a valid program means. A final `*` stands
/// for any text.
#[rustfmt::skip]
const FOREIGN: &[&str] = &[
    "-cl-nv-*", "-nv-*", "-cl-intel-*", "-ze-*", "-igc_opts*", "-cl-amd-*", "-cl-arm-*", "-qcom-*",
    "-cl-qcom-*", "-cl-ext=*", "-cl-auto-vectorize-*", "-cl-no-prera-scheduling",
    "-cl-poison-unsupported-fp64-kernels", "-cl-take-global-address", "-auto-prefetch-level=*",
    "-profiling", "-legacy", "-frontend=*", "-save-temps*", "-fbin-*", "-fno-bin-*", "-fno-alias",
    "-fuse-native*", "-fper-pointer-uav", "-ftarget-*", "-fno-strict-aliasing", "-fstrict-aliasing",
    "-funroll-loops", "-fno-unroll-loops", "-finline*", "-fno-inline*", "-ferror-limit=*",
    "-mcumode", "-mno-cumode", "-mwavefrontsize64", "-gline-tables-only", "-g0", "-g1", "-g2", "-g3",
    "-O", "-O0", "-O1", "-O2", "-O3", "-O4", "-O5", "-Os", "-Oz", "-W*", "-pedantic",
];

/// Other vendors' options that take the next word too.
const FOREIGN_WITH_VALUE: &[&str] = &["-s", "-mllvm", "-Xptxas", "-igc_opts", "-cl-nv-arch"];

/// Parses `text`, and after it `SORREL_BUILD_OPTIONS`.
pub fn parse(text: &str, stage: Stage) -> Result<Parsed, OptionError> {
    let mut parsed = Parsed::default();
    parsed.read(text)?;
    let added = std::env::var_os("SORREL_BUILD_OPTIONS").unwrap_or_default();
    parsed.read(&from_bytes(added.as_encoded_bytes()))?;
    check_stage(&parsed.options, stage)?;
    expand(&mut parsed.options);
    Ok(parsed)
}

/// The options that still matter once the preprocessor has run, as a program binary keeps them.
pub(crate) fn to_stored(options: &Options) -> String {
    let mut copy = options.clone();
    let switches = SWITCHES.iter().filter(|(_, field)| *field(&mut copy));
    let language = LANGUAGES.iter().find(|(_, language)| options.language == Some(*language));
    let words = switches.map(|(name, _)| (*name).to_owned());
    words
        .chain(language.map(|(name, _)| format!("-cl-std={name}")))
        .chain(assembler_words(options.assembler))
        .collect::<Vec<_>>()
        .join(" ")
}

fn assembler_words(options: AssemblerOptions) -> impl Iterator<Item = String> {
    let numbers = [(MAX_REGISTERS, options.max_registers), (ASSEMBLER_LEVEL, options.level)];
    let numbers =
        numbers.into_iter().filter_map(|(name, value)| Some(format!("{name}={}", value?)));
    numbers.chain(options.verbose.then(|| ASSEMBLER_VERBOSE.into()))
}

/// Reads [`to_stored`]. Words that a later release added are passed over.
pub(crate) fn from_stored(text: &str) -> Options {
    let mut parsed = Parsed::default();
    for word in text.split(' ') {
        let _ = parsed.read(word);
    }
    parsed.options
}

fn check_stage(options: &Options, stage: Stage) -> Result<(), OptionError> {
    if options.create_library && stage != Stage::Link {
        Err(OptionError::Misplaced { option: "-create-library", place: "for clLinkProgram" })
    } else if options.enable_link_options && !options.create_library {
        let place = "with '-create-library'";
        Err(OptionError::Misplaced { option: "-enable-link-options", place })
    } else {
        Ok(())
    }
}

fn expand(options: &mut Options) {
    options.unsafe_math |= options.fast_relaxed_math;
    options.finite_math_only |= options.fast_relaxed_math;
    options.no_signed_zeros |= options.unsafe_math;
    options.mad_enable |= options.unsafe_math;
    options.denorms_are_zero |= options.unsafe_math;
}

impl Parsed {
    /// Lines for the build log, about the options that a device with these features ignores.
    pub fn notes(&self, features: Features) -> String {
        let assembler = assembler_words(self.options.assembler);
        let unused = assembler.filter(|_| !features.has("cl_nv_compiler_options"));
        let note =
            |option| format!("note: '{option}' is another compiler's option, and is ignored\n");
        self.ignored.iter().cloned().chain(unused).map(note).collect()
    }

    fn read(&mut self, text: &str) -> Result<(), OptionError> {
        let mut words = split(text)?.into_iter();
        while let Some(word) = words.next() {
            self.take(&word, &mut words)?;
        }
        Ok(())
    }

    fn take(
        &mut self,
        word: &str,
        rest: &mut impl Iterator<Item = String>,
    ) -> Result<(), OptionError> {
        let mut value = |name: &str| match &word[name.len()..] {
            "" => rest.next().ok_or_else(|| OptionError::MissingValue(name.to_owned())),
            joined if name.len() > 2 => Ok(joined.trim_start_matches('=').to_owned()),
            joined => Ok(joined.trim_start().to_owned()),
        };
        let options = &mut self.options;
        if let Some((_, field)) = SWITCHES.iter().find(|(name, _)| *name == word) {
            *field(options) = true;
        } else if word.starts_with("-D") {
            options.macros.push(Macro::Define(named("-D", value("-D")?)?));
        } else if word.starts_with("-U") {
            options.macros.push(Macro::Undefine(named("-U", value("-U")?)?));
        } else if word.starts_with("-I") {
            options.include_folders.push(to_os_string(&value("-I")?).into());
        } else if word.starts_with("-cl-std") {
            let language = language(value("-cl-std")?)?;
            options.language = Some(if self.is_amd_cxx { Language::Cxx2021 } else { language });
        } else if let Some(warning) = word.strip_prefix("-Wno-") {
            options.silenced_warnings.push(warning.to_owned());
        } else if word.starts_with("-spir-std") {
            expect("-spir-std", value("-spir-std")?, "1.2")?;
        } else if ["-x", "-xspir", "-xclc++"].contains(&word) {
            match value("-x")?.as_str() {
                "spir" => options.spir = true,
                "clc++" => (self.is_amd_cxx, options.language) = (true, Some(Language::Cxx2021)),
                other => expect("-x", other.into(), "spir or clc++")?,
            }
        } else if word == ASSEMBLER_VERBOSE {
            options.assembler.verbose = true;
        } else if let Some(name @ (MAX_REGISTERS | ASSEMBLER_LEVEL)) = word.split('=').next() {
            let value = value(name)?;
            match (name, value.parse::<u32>()) {
                (MAX_REGISTERS, Ok(count @ 1..)) => options.assembler.max_registers = Some(count),
                (ASSEMBLER_LEVEL, Ok(level)) => options.assembler.level = Some(level.min(3)),
                // The option only tunes, so a value that makes no sense is no reason to fail.
                _ => self.ignored.push(format!("{name}={value}")),
            }
        } else if FOREIGN_WITH_VALUE.contains(&word) {
            self.ignored.push(format!("{word} {}", value(word)?));
        } else if FOREIGN.iter().any(|pattern| matches(pattern, word)) {
            self.ignored.push(word.to_owned());
        } else if !word.is_empty() && !PERMISSIONS.contains(&word) {
            return Err(OptionError::Unknown(word.to_owned()));
        }
        Ok(())
    }
}

fn matches(pattern: &str, word: &str) -> bool {
    pattern.strip_suffix('*').map_or(pattern == word, |prefix| word.starts_with(prefix))
}

fn named(option: &'static str, value: String) -> Result<String, OptionError> {
    if value.starts_with(|first: char| first.is_alphabetic() || first == '_' || first == '$') {
        Ok(value)
    } else {
        Err(OptionError::BadValue { option, value, expected: "a macro's name" })
    }
}

fn language(value: String) -> Result<Language, OptionError> {
    let found = LANGUAGES.iter().find(|(name, _)| name.eq_ignore_ascii_case(&value));
    let expected = "CL1.0, CL1.1, CL1.2, CL2.0, CL3.0, CL3.1, CLC++ or CLC++2021";
    found.map(|row| row.1).ok_or(OptionError::BadValue { option: "-cl-std", value, expected })
}

fn expect(option: &'static str, value: String, expected: &'static str) -> Result<(), OptionError> {
    if value == expected { Ok(()) } else { Err(OptionError::BadValue { option, value, expected }) }
}

#[cfg(test)]
mod tests {
    use super::{SWITCHES, Stage, from_stored, to_stored};
    use sorrel_protocol::features::Features;
    use sorrel_protocol::options::{AssemblerOptions, Macro, Options};

    fn build(text: &str) -> Options {
        super::parse(text, Stage::Build).unwrap().options
    }

    fn refusal(text: &str, stage: Stage) -> String {
        super::parse(text, stage).unwrap_err().to_string()
    }

    #[test]
    fn joined_split_and_quoted_forms_agree() {
        let plain = build("-DA=1 -Iinclude -UB -cl-std=CL3.0");
        assert_eq!(plain.macros, [Macro::Define("A=1".into()), Macro::Undefine("B".into())]);
        assert_eq!(plain, build("  -D A=1\t-I include\r\n -U B -cl-std CL3.0 "));
        assert_eq!(plain, build(r#""-D A=1" -I"include" -U 'B' "" -cl-std="cl3.0""#));
    }

    #[test]
    fn macro_values_keep_their_punctuation() {
        for definition in ["XM2S(x)=#x", "LIST=f(a,b);g()", "E=", "N=-g", "EQ=a==b"] {
            let macros = build(&format!("-D {definition}")).macros;
            assert_eq!(macros, [Macro::Define(definition.into())]);
        }
    }

    #[test]
    fn relaxed_math_implies_the_weaker_options() {
        let options = build("-cl-fast-relaxed-math");
        assert!(options.unsafe_math && options.finite_math_only);
        assert!(options.mad_enable && options.no_signed_zeros);
        assert!(!build("-cl-mad-enable").unsafe_math);
    }

    #[test]
    fn vendor_options_are_ignored_with_a_note() {
        let parsed = super::parse("-cl-nv-arch sm_70 -O3 -mllvm -foo -Wall", Stage::Build).unwrap();
        assert_eq!(parsed.options, Options::default());
        assert_eq!(parsed.notes(Features::ALL).lines().count(), 4);
        assert!(parsed.notes(Features::ALL).contains("'-mllvm -foo'"));
    }

    #[test]
    fn nvidias_options_count_where_the_device_has_their_extension() {
        let text = "-cl-nv-maxrregcount=40 -cl-nv-opt-level 1 -cl-nv-verbose";
        let parsed = super::parse(text, Stage::Build).unwrap();
        let wanted = AssemblerOptions { max_registers: Some(40), level: Some(1), verbose: true };
        assert_eq!(parsed.options.assembler, wanted);
        assert_eq!(from_stored(&to_stored(&parsed.options)), parsed.options);
        assert_eq!(parsed.notes(Features::ALL).lines().count(), 3);
        assert_eq!(parsed.notes(Features::ALL.with(&["cl_nv_compiler_options"])), "");
        assert_eq!(build("-cl-nv-maxrregcount=many -cl-nv-maxrregcount 0"), Options::default());
    }

    #[test]
    fn amd_spelling_of_cxx_outranks_the_version() {
        for text in ["-x clc++", "-cl-std=CL1.2 -xclc++", "-x clc++ -cl-std=CL2.0"] {
            assert_eq!(build(text).language, Some(super::Language::Cxx2021), "{text}");
        }
    }

    #[test]
    fn a_refusal_names_the_option() {
        for option in ["-cl-made-up", "stray", "-D", "-I", "-create-library", "-x", "-Ofoo"] {
            assert!(refusal(&format!("-w {option}"), Stage::Build).contains(option), "{option}");
        }
        assert!(refusal("-cl-std=CL9.9", Stage::Compile).contains("CL9.9"));
        assert!(refusal("-D -w", Stage::Compile).contains("macro"));
        assert!(refusal("-enable-link-options", Stage::Link).contains("-create-library"));
    }

    #[test]
    fn every_switch_survives_storage() {
        for (name, _) in SWITCHES {
            let text = format!("{name} -create-library -cl-std=CL3.1");
            let options = super::parse(&text, Stage::Link).unwrap().options;
            assert_eq!(from_stored(&(to_stored(&options) + " -from-the-future")), options);
        }
    }
}
