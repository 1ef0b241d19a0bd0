//! Program binaries, as `docs/binaries.md` lays them out.
//!
//! Applications store these, so every release reads what every earlier one wrote. The layout is
//! therefore written out by hand, apart from the wire types. Only the `CODE` section uses those,
//! and it is dropped unless this very build made it for this very target.

use crate::installation::toolchain;
use crate::options;
use sorrel_protocol::job::{Module, SourceFile};
use sorrel_protocol::metadata::Executable;
use sorrel_protocol::options::Options;
use sorrel_protocol::target::Target;

const MAGIC: &[u8; 8] = b"SORRELCL";
const VERSION: u32 = 1;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Object = 1,
    Library = 2,
    Executable = 4,
}

#[derive(Clone, Debug)]
pub struct Binary {
    pub kind: Kind,
    /// Macros and include folders are not stored: their work is done.
    pub options: Options,
    pub module: Module,
    /// `None` if the module must be compiled again.
    pub executable: Option<Executable>,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum BinaryError {
    #[error("the binary was not made by Sorrel")]
    Foreign,
    #[error("the binary has format {0}, and this release of Sorrel reads formats up to {VERSION}")]
    TooNew(u32),
    #[error("the binary is damaged or cut short: its checksum does not match")]
    Damaged,
    #[error("the binary's sections are malformed")]
    Malformed,
}

/// Whether `bytes` start as LLVM bitcode does, bare or wrapped.
pub fn is_spir(bytes: &[u8]) -> bool {
    bytes.starts_with(b"BC\xc0\xde") || bytes.starts_with(b"\xde\xc0\x17\x0b")
}

impl Binary {
    /// `target` is the one that the executable was made for.
    pub fn encode(&self, target: &Target) -> Vec<u8> {
        let mut bytes = [&MAGIC[..], &VERSION.to_le_bytes()].concat();
        let mut section = |tag: &[u8; 4], parts: &[&[u8]]| {
            let length: usize = parts.iter().map(|part| part.len()).sum();
            bytes.extend(tag.iter().chain(&(length as u64).to_le_bytes()));
            parts.iter().for_each(|part| bytes.extend_from_slice(part));
        };
        section(b"KIND", &[&[self.kind as u8]]);
        section(b"OPTS", &[options::to_stored(&self.options).as_bytes()]);
        section(b"BITC", &[&self.module.bitcode]);
        for SourceFile { name, bytes } in &self.module.sources {
            if !self.options.omit_source {
                section(b"SRCE", &[&(name.len() as u64).to_le_bytes(), name.as_bytes(), bytes]);
            }
        }
        if let Some(Ok(code)) = self.executable.as_ref().map(postcard::to_stdvec) {
            section(b"CODE", &[&code_key(target), &code]);
        }
        let checksum = blake3::hash(&bytes);
        bytes.extend_from_slice(checksum.as_bytes());
        bytes
    }

    /// `target` is the one that the program is to run on.
    pub fn decode(bytes: &[u8], target: &Target) -> Result<Self, BinaryError> {
        let rest = bytes.strip_prefix(MAGIC).ok_or(BinaryError::Foreign)?;
        let (version, rest) = rest.split_first_chunk().ok_or(BinaryError::Damaged)?;
        let (sections, checksum) = rest.split_last_chunk::<32>().ok_or(BinaryError::Damaged)?;
        if blake3::hash(&bytes[..bytes.len() - checksum.len()]) != *checksum {
            return Err(BinaryError::Damaged);
        }
        match u32::from_le_bytes(*version) {
            VERSION => Self::from_sections(sections, target).ok_or(BinaryError::Malformed),
            0 => Err(BinaryError::Malformed),
            later => Err(BinaryError::TooNew(later)),
        }
    }

    fn from_sections(mut rest: &[u8], target: &Target) -> Option<Self> {
        let (mut kind, mut bitcode, mut executable) = (None, None, None);
        let mut options = Options::default();
        let mut sources = Vec::new();
        while !rest.is_empty() {
            let (tag, after_tag) = rest.split_first_chunk::<4>()?;
            let body;
            (body, rest) = counted(after_tag)?;
            match tag {
                b"KIND" => {
                    let kinds = [Kind::Object, Kind::Library, Kind::Executable];
                    kind = kinds.into_iter().find(|&kind| body == [kind as u8]);
                }
                b"OPTS" => options = options::from_stored(str::from_utf8(body).ok()?),
                b"BITC" => bitcode = Some(body.to_vec()),
                b"SRCE" => {
                    let (name, text) = counted(body)?;
                    let name = str::from_utf8(name).ok()?.to_owned();
                    sources.push(SourceFile { name, bytes: text.to_vec() });
                }
                b"CODE" => {
                    if let Some(code) = body.strip_prefix(&code_key(target)) {
                        executable = Some(postcard::from_bytes(code).ok()?);
                    }
                }
                _ => {}
            }
        }
        Some(Self {
            kind: kind?,
            options,
            module: Module { bitcode: bitcode?, sources },
            executable,
        })
    }
}

/// Splits off a 64-bit length and that many bytes.
fn counted(bytes: &[u8]) -> Option<(&[u8], &[u8])> {
    let (length, rest) = bytes.split_first_chunk()?;
    rest.split_at_checked(usize::try_from(u64::from_le_bytes(*length)).ok()?)
}

fn code_key(target: &Target) -> [u8; 32] {
    let facts = postcard::to_stdvec(&(toolchain(), target));
    blake3::hash(&facts.unwrap_or_default()).into()
}

#[cfg(test)]
mod tests {
    use super::{Binary, BinaryError, Kind};
    use sorrel_protocol::job::{Module, SourceFile};
    use sorrel_protocol::metadata::Executable;
    use sorrel_protocol::options::Options;
    use sorrel_protocol::target::Target;

    fn target() -> Target {
        Target::cuda(90, "CUDA 13000".into())
    }

    fn sample() -> Binary {
        let source = SourceFile { name: "a.cl".into(), bytes: b"secret".to_vec() };
        Binary {
            kind: Kind::Executable,
            options: Options { mad_enable: true, ..Options::default() },
            module: Module { bitcode: b"bits".to_vec(), sources: vec![source] },
            executable: Some(Executable { code: b"code".to_vec(), ..Executable::default() }),
        }
    }

    fn sealed(body: &[u8]) -> Vec<u8> {
        [body, blake3::hash(body).as_bytes()].concat()
    }

    #[test]
    fn code_is_kept_for_its_own_target_alone() {
        let bytes = sample().encode(&target());
        assert_eq!(Binary::decode(&bytes, &target()).unwrap().executable.unwrap().code, b"code");
        let fewer = Target { features: target().features.without(&["cl_khr_fp16"]), ..target() };
        for other in
            [Target::cuda(80, target().driver), Target::cuda(90, "CUDA 12080".into()), fewer]
        {
            let moved = Binary::decode(&bytes, &other).unwrap();
            assert!(moved.executable.is_none());
            assert_eq!((moved.module, moved.options), (sample().module, sample().options));
        }
    }

    #[test]
    fn every_cut_and_every_flipped_byte_is_refused() {
        let bytes = sample().encode(&target());
        for place in 0..bytes.len() {
            let mut flipped = bytes.clone();
            flipped[place] ^= 0x10;
            assert!(Binary::decode(&flipped, &target()).is_err());
            assert!(Binary::decode(&bytes[..place], &target()).is_err());
        }
    }

    #[test]
    fn format_one_is_read_with_unknown_sections_passed_over() {
        let body = b"SORRELCL\x01\0\0\0KIND\x01\0\0\0\0\0\0\0\x02NEXT\x01\0\0\0\0\0\0\0?\
            OPTS\x02\0\0\0\0\0\0\0-gBITC\x04\0\0\0\0\0\0\0bits\
            SRCE\x12\0\0\0\0\0\0\0\x04\0\0\0\0\0\0\0a.clsecret";
        let binary = Binary::decode(&sealed(body), &target()).unwrap();
        assert_eq!((binary.kind, binary.module), (Kind::Library, sample().module));
        assert!(binary.options.debug);
    }

    #[test]
    fn a_later_format_and_a_wrong_length_are_named() {
        let refusal = |body: &[u8]| Binary::decode(&sealed(body), &target()).unwrap_err();
        assert_eq!(refusal(b"SORRELCL\x02\0\0\0"), BinaryError::TooNew(2));
        let endless = b"SORRELCL\x01\0\0\0BITC\xff\xff\xff\xff\xff\xff\xff\xff";
        assert_eq!(refusal(endless), BinaryError::Malformed);
    }

    #[test]
    fn the_source_can_be_left_out() {
        let mut binary = sample();
        binary.options.omit_source = true;
        assert!(!binary.encode(&target()).windows(6).any(|window| window == b"secret"));
    }
}
