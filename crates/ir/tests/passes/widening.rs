//! Runs the cases in `widening/`, which test the widener and the kernel builder.
//!
//! A case is lowered for each target and with more and fewer facts, and the interpreter must get the
//! source's results every time. The code for the case's own target and facts must also show its
//! technique's sign, or must not. `docs/vectoriser.md` describes the files.

use crate::nesting::flatten;
use crate::pipeline::{Reference, Subject, TARGETS};
use sorrel_interpreter::{LAUNCH_LAYOUT, Launch};
use sorrel_ir::{Lowered, Target, lower_kernel, parse_functions};
use std::fs;
use std::path::Path;

/// Starts every kernel. The default size leaves a last vector that is partly empty.
const PRELUDE: &str = "function kernel {
b0:
  in: ptr = argument.0
  out: ptr = argument.8
  aux: ptr = argument.16
  k: i64 = argument.24
  k32: i32 = trunc k
  x: i64 = query.global_id.0
  x32: i32 = trunc x
  own: ptr = ptradd.4 out x
  word: i32 = load.global.4 [ptradd.4:ptr in x]
";
const LAUNCH: &str = "global 43 local 43";

/// Follows for a case that says `rows`. Its loop makes a tile of several rows worth while.
const ROWS_PRELUDE: &str = "y: i64 = query.global_id.1
  y32: i32 = trunc y
  cell: ptr = ptradd.64 own y
  jump b90(0:i32, y32)
b90(pass: i32, sum: i32):
  hash: i32 = add [mul:i32 sum 31:i32] [mul:i32 [xor:i32 word pass] word]
  passes: i32 = add pass 1:i32
  branch [ult:i1 passes [and:i32 k32 3:i32]] b90(passes, hash) b91
b91:
  store.global.4 cell hash
";
const ROWS_LAUNCH: &str = "global 16 8 local 16 8";

struct Case<'a> {
    title: &'a str,
    fires: bool,
    /// Lines that start at the margin with a setting's name.
    settings: Vec<(&'a str, &'a str)>,
    code: String,
}

impl<'a> Case<'a> {
    fn parse(text: &'a str) -> Self {
        let (title, rest) = text.split_once('\n').unwrap();
        assert!(title.starts_with("fires: ") || title.starts_with("declines: "), "{title}");
        let setting = |line: &'a str| {
            let (name, value) = line.split_once(' ').unwrap_or((line, ""));
            let names = ["launch", "arguments", "facts", "target", "rows", "unrun"];
            names.contains(&name).then_some((name, value))
        };
        let settings: Vec<_> = rest.lines().map_while(setting).collect();
        let code = rest.lines().skip(settings.len()).collect::<Vec<_>>().join("\n");
        Self { title, fires: title.starts_with("fires"), settings, code }
    }

    fn setting(&self, name: &str) -> Option<&'a str> {
        self.settings.iter().find(|setting| setting.0 == name).map(|setting| setting.1)
    }

    fn has_rows(&self) -> bool {
        self.setting("rows").is_some()
    }

    fn launch(&self) -> Launch {
        let sizes = if self.has_rows() { ROWS_LAUNCH } else { LAUNCH };
        let sizes = self.setting("launch").unwrap_or(sizes);
        let rest = self.setting("arguments").unwrap_or("buffer 5");
        format!("{sizes} arguments buffer:1024 buffer:2048 {rest}").parse().unwrap()
    }

    fn subject(&self, launch: &Launch, facts: &str) -> Subject {
        let (kernel, helpers) =
            self.code.split_at(self.code.find("function ").unwrap_or(self.code.len()));
        let rows = if self.has_rows() { ROWS_PRELUDE } else { "" };
        let text = flatten(&format!("{PRELUDE}{rows}{kernel}\nreturn\n}}\n{helpers}"));
        let functions =
            parse_functions(&text).unwrap_or_else(|why| panic!("{}: {why}", self.title));
        let (own, common): (Vec<_>, Vec<_>) =
            facts.split_whitespace().partition(|it| ["write_only", "priced"].contains(it));
        let mut subject = Subject::new(functions, launch, &common.join(" "));
        subject.facts.write_only.extend(own.contains(&"write_only").then_some(8));

        subject.facts.always_simd = !own.contains(&"priced");
        subject
    }

    fn check(&self, sign: &str) -> Result<(), String> {
        let launch = self.launch();
        let facts = if self.has_rows() { "small sizes thorough" } else { "small" };
        let facts = self.setting("facts").unwrap_or(facts);
        let target = match self.setting("target") {
            None => Target::AVX2,
            Some("sse4.2") => Target::SSE42,
            Some("avx512") => Target::AVX512,
            Some("neon") => Target::NEON,
            Some("armv8.2") => Target::ARMV82,
            Some(other) => panic!("`{other}` is no target"),
        };
        let subject = self.subject(&launch, facts);
        let listing = listing(subject.clone(), target);
        if listing.lines().any(|line| matches(sign, line)) != self.fires {
            return Err(format!("`{sign}` says otherwise in\n{listing}"));
        }
        // The source has no one result to compare with, or never ends one work-item at a time.
        if self.setting("unrun").is_some() {
            return Ok(());
        }
        let reference = Reference::new(&subject, &launch)?;
        let mut variants = vec![facts.to_owned(), facts.replace("small", "").replace("sizes", "")];
        if launch.has_uniform_groups() && !facts.contains("sizes") {
            variants.push(format!("{facts} sizes thorough"));
        }
        for facts in variants {
            let subject = self.subject(&launch, &facts);
            let lower = |target| reference.lower(subject.clone(), target);
            TARGETS
                .into_iter()
                .try_for_each(lower)
                .map_err(|why| format!("with `{facts}`, {why}"))?;
        }
        Ok(())
    }
}

/// What lowering decides, then its remarks, then its code.
fn listing(Subject { program, facts }: Subject, target: Target) -> String {
    let kernel = program.regions[0].code;
    let lowered = match lower_kernel(program.functions, kernel, target, facts, &LAUNCH_LAYOUT) {
        Ok(lowered) => lowered,
        Err(refusal) => return format!("refused: {}", refusal.text),
    };
    let Lowered { entry, helpers, step, remarks, key_arguments, .. } = &lowered;
    let flags = [
        ("free tiling", lowered.free_tiling),
        ("lock step", lowered.lock_step),
        ("assumes small", lowered.assumes_small),
        ("assumes whole rows", lowered.assumes_whole_rows),
    ];
    let mut lines = vec![format!("step {step:?}"), format!("key arguments {key_arguments:?}")];
    lines.extend(flags.into_iter().filter(|flag| flag.1).map(|flag| flag.0.into()));
    lines.extend(remarks.iter().map(|remark| remark.text.clone()));
    lines.extend(helpers.values().chain([entry]).map(ToString::to_string));
    lines.join("\n")
}

/// Whether `line` has the pieces of `sign` between its stars, in their order.
fn matches(sign: &str, line: &str) -> bool {
    sign.split('*').try_fold(line, |rest, piece| Some(rest.split_once(piece)?.1)).is_some()
}

fn check_file(name: &str) {
    let path =
        Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("tests/passes/widening/{name}.ir"));
    let (text, mut failures) = (format!("\n{}", fs::read_to_string(path).unwrap()), Vec::new());
    for section in text.split("\ntechnique ").skip(1) {
        let mut parts = section.split("\ntest ");
        let (technique, sign) = parts.next().and_then(|head| head.split_once("\nsign ")).unwrap();
        let cases: Vec<Case> = parts.map(Case::parse).collect();
        let has = |fires| cases.iter().any(|case| case.fires == fires);
        assert!(has(true) && has(false), "`{technique}` must both fire and decline");
        let fault = |case: &Case| {
            Some(format!("{technique}, {}: {}", case.title, case.check(sign.trim()).err()?))
        };
        failures.extend(cases.iter().filter_map(fault));
    }
    assert!(failures.is_empty(), "{}", failures.join("\n\n"));
}

#[test]
fn accesses_take_the_cheapest_form_that_is_right() {
    check_file("accesses");
}

#[test]
fn neighbouring_accesses_are_joined_unless_their_order_matters() {
    check_file("windows");
}

#[test]
fn arithmetic_is_right_in_every_active_lane() {
    check_file("arithmetic");
}

#[test]
fn branches_and_loops_become_masks() {
    check_file("control");
}

#[test]
fn private_memory_and_helpers_leave_inactive_lanes_alone() {
    check_file("frames");
}

#[test]
fn atomics_and_sub_group_functions_count_only_active_lanes() {
    check_file("collectives");
}

#[test]
fn layouts_and_assumptions_follow_what_the_kernel_can_see() {
    check_file("layout");
}

#[test]
fn only_loops_that_may_wait_are_refused() {
    check_file("waiting");
}
