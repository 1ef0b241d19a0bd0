//! Makes a whole SPIR-V module of the few instructions that a test is about.
//!
//! Each line goes to the section that its opcode belongs in, and what is left is the body of the
//! kernel `test`. Ids with regular names declare themselves:
//!
//! | id | is |
//! | --- | --- |
//! | `%uint`, `%half`, `%v4float`, `%bool`, `%void` | a type |
//! | `%uint_7`, `%uchar_n1`, `%float_0p5`, `%true` | a constant: 7, -1, 0.5 |
//! | `%p_Workgroup_uint` | a pointer type |
//! | `%gid`, `%std`, `%out` | the global id as a `uint`, `OpenCL.std`, the kernel's argument |
//!
//! The work-item stores the value `%r`, if there is one, in its element of `%out`.

use std::collections::HashSet;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Section {
    Capabilities,
    Imports,
    Head,
    Modes,
    Debug,
    Annotations,
    Globals,
    Functions,
    Variables,
    Body,
}

#[derive(Default)]
struct Sketch {
    lines: Vec<(Section, String)>,
    declared: HashSet<String>,
    in_function: bool,
}

/// The type of `%r`, without its `%`.
pub fn result_type(text: &str) -> Option<&str> {
    let definition = text.lines().find_map(|line| line.trim().strip_prefix("%r = "))?;
    definition.split_whitespace().nth(1)?.strip_prefix('%')
}

/// A vector type's lanes and scalar, or 1 and the type itself.
pub fn lanes_and_scalar(ty: &str) -> (usize, &str) {
    let vector = ty.strip_prefix('v').and_then(|rest| {
        let scalar = rest.trim_start_matches(|c: char| c.is_ascii_digit());
        Some((rest[..rest.len() - scalar.len()].parse().ok()?, scalar))
    });
    vector.unwrap_or((1, ty))
}

pub fn scalar_bits(scalar: &str) -> Option<usize> {
    match scalar {
        "uchar" => Some(8),
        "ushort" | "half" => Some(16),
        "uint" | "float" => Some(32),
        "ulong" | "double" => Some(64),
        _ => None,
    }
}

pub fn expand(text: &str) -> String {
    let (stored, store) = match result_type(text) {
        Some("bool") => {
            ("uint", "%stored = OpSelect %uint %r %uint_1 %uint_0\nOpStore %slot %stored")
        }
        Some(ty) => (ty, "OpStore %slot %r"),
        None => ("uint", ""),
    };
    let mut sketch = Sketch::default();
    sketch.add(&format!(
        "OpCapability Addresses
         OpCapability Kernel
         OpCapability Linkage
         OpCapability Int64
         %std = OpExtInstImport \"OpenCL.std\"
         OpMemoryModel Physical64 OpenCL
         OpEntryPoint Kernel %test \"test\"
         OpDecorate %global_id BuiltIn GlobalInvocationId
         %global_id = OpVariable %p_Input_v3ulong Input
         %signature = OpTypeFunction %void %p_CrossWorkgroup_{stored}
         %ids = OpLoad %v3ulong %global_id
         %id = OpCompositeExtract %ulong %ids 0
         %gid = OpUConvert %uint %id
         %slot = OpInBoundsPtrAccessChain %p_CrossWorkgroup_{stored} %out %id
         {text}
         {store}
         OpReturn"
    ));
    let start = format!(
        "%test = OpFunction %void None %signature
         %out = OpFunctionParameter %p_CrossWorkgroup_{stored}
         %entry = OpLabel"
    );
    sketch.lines.push((Section::Functions, start));
    sketch.lines.push((Section::Body, "OpFunctionEnd".to_owned()));
    sketch.lines.sort_by_key(|(section, _)| *section);
    sketch.lines.into_iter().map(|(_, line)| line + "\n").collect()
}

impl Sketch {
    fn add(&mut self, text: &str) {
        for line in
            text.lines().map(str::trim).filter(|line| !line.is_empty() && !line.starts_with(';'))
        {
            for name in line.split_whitespace().filter_map(|word| word.strip_prefix('%')) {
                self.declare(name);
            }
            let section = self.section(line);
            self.lines.push((section, line.to_owned()));
        }
    }

    fn section(&mut self, line: &str) -> Section {
        let opcode = line.split_whitespace().find_map(|word| word.strip_prefix("Op")).unwrap_or("");
        let starts = |prefixes: &[&str]| prefixes.iter().any(|prefix| opcode.starts_with(prefix));
        if self.in_function || opcode == "Function" {
            self.in_function = opcode != "FunctionEnd";
            return Section::Functions;
        }
        match opcode {
            "Capability" => Section::Capabilities,
            "Extension" | "ExtInstImport" => Section::Imports,
            "MemoryModel" | "EntryPoint" => Section::Head,
            "String" | "Source" | "Name" => Section::Debug,
            "Variable" if line.contains(" Function") => Section::Variables,
            _ if starts(&["ExecutionMode"]) => Section::Modes,
            _ if starts(&["Decorat", "GroupDecorate", "MemberDecorate", "Alias"]) => {
                Section::Annotations
            }
            _ if starts(&["Type", "Constant", "SpecConstant", "Undef", "Variable"]) => {
                Section::Globals
            }
            _ => Section::Body,
        }
    }

    fn declare(&mut self, name: &str) {
        if !self.declared.insert(name.to_owned()) {
            return;
        }
        let definition =
            match (name.splitn(3, '_').collect::<Vec<_>>().as_slice(), lanes_and_scalar(name)) {
                (["void"], _) => "OpTypeVoid".to_owned(),
                (["bool"], _) => "OpTypeBool".to_owned(),
                (["true"], _) => "OpConstantTrue %bool".to_owned(),
                (["false"], _) => "OpConstantFalse %bool".to_owned(),
                (["p", class, target], _) => format!("OpTypePointer {class} %{target}"),
                ([_], (lanes @ 2.., scalar)) => format!("OpTypeVector %{scalar} {lanes}"),
                ([ty, rest @ ..], _) => match (scalar_bits(ty), rest) {
                    (Some(bits), []) if ty.starts_with('u') => format!("OpTypeInt {bits} 0"),
                    (Some(bits), []) => format!("OpTypeFloat {bits}"),
                    (Some(bits), [number]) => {
                        format!("OpConstant %{ty} {}", literal(ty, bits, number))
                    }
                    _ => return,
                },
                _ => return,
            };
        let in_function = std::mem::take(&mut self.in_function);
        self.add(&format!("%{name} = {definition}"));
        self.in_function = in_function;
    }
}

fn literal(ty: &str, bits: usize, number: &str) -> String {
    match number.strip_prefix('n') {
        Some(magnitude) if ty.starts_with('u') => {
            ((1u128 << bits) - magnitude.parse::<u128>().unwrap()).to_string()
        }
        _ => number.replace('n', "-").replace('p', "."),
    }
}
