//! Text and paths that need not be UTF-8.
//!
//! Build options and the names of headers are bytes, which may spell a path in any encoding. They
//! travel as strings in which each byte that is not UTF-8 is a character of Unicode's last block for
//! private use, and become the same bytes again where they reach a file or the application.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use std::ffi::OsString;
use std::path::PathBuf;

/// The byte `b` is the character `FIRST_ESCAPE + b`.
const FIRST_ESCAPE: u32 = 0x10_ff00;

fn escaped_byte(letter: char) -> Option<u8> {
    u32::from(letter).checked_sub(FIRST_ESCAPE).map(|byte| byte as u8)
}

pub fn from_bytes(bytes: &[u8]) -> String {
    let escape = |byte: u8| char::from_u32(FIRST_ESCAPE + u32::from(byte));
    let mut text = String::with_capacity(bytes.len());
    for chunk in bytes.utf8_chunks() {
        for letter in chunk.valid().chars() {
            match escaped_byte(letter) {
                Some(_) => text.extend(letter.to_string().bytes().filter_map(escape)),
                None => text.push(letter),
            }
        }
        text.extend(chunk.invalid().iter().copied().filter_map(escape));
    }
    text
}

pub fn to_bytes(text: &str) -> Vec<u8> {
    let mut bytes = Vec::with_capacity(text.len());
    for letter in text.chars() {
        match escaped_byte(letter) {
            Some(byte) => bytes.push(byte),
            None => bytes.extend(letter.encode_utf8(&mut [0; 4]).bytes()),
        }
    }
    bytes
}

/// The path, or the argument of a program, that `text` spells.
pub fn to_os_string(text: &str) -> OsString {
    sorrel_sys::path::from_bytes(&to_bytes(text))
}

/// A field with paths. `serde` refuses a path that is not UTF-8, so such a field is marked
/// `#[serde(with = "crate::text")]`.
pub(crate) trait Paths {
    type Stored: Serialize + DeserializeOwned;
    fn store(&self) -> Self::Stored;
    fn restore(stored: Self::Stored) -> Self;
}

impl Paths for PathBuf {
    type Stored = String;

    fn store(&self) -> String {
        from_bytes(self.as_os_str().as_encoded_bytes())
    }

    fn restore(stored: String) -> Self {
        to_os_string(&stored).into()
    }
}

impl Paths for Option<PathBuf> {
    type Stored = Option<String>;

    fn store(&self) -> Self::Stored {
        self.as_ref().map(Paths::store)
    }

    fn restore(stored: Self::Stored) -> Self {
        stored.map(Paths::restore)
    }
}

impl Paths for Vec<PathBuf> {
    type Stored = Vec<String>;

    fn store(&self) -> Self::Stored {
        self.iter().map(Paths::store).collect()
    }

    fn restore(stored: Self::Stored) -> Self {
        stored.into_iter().map(Paths::restore).collect()
    }
}

pub(crate) fn serialize<S: Serializer>(paths: &impl Paths, to: S) -> Result<S::Ok, S::Error> {
    paths.store().serialize(to)
}

pub(crate) fn deserialize<'a, D: Deserializer<'a>, T: Paths>(from: D) -> Result<T, D::Error> {
    T::Stored::deserialize(from).map(T::restore)
}

#[cfg(test)]
mod tests {
    use super::{from_bytes, to_bytes};

    #[test]
    fn any_bytes_come_back_and_utf8_stays_as_it_is() {
        assert_eq!(from_bytes("-I Müller".as_bytes()), "-I Müller");
        let pieces: [&[u8]; 6] =
            [b"a", b"\xfc", b"\xc3", b"\xbc", b"\xf4\x8f", "\u{10fffc}".as_bytes()];
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..2000 {
            let bytes: Vec<u8> = (0..5).flat_map(|_| pieces[random.usize(..6)]).copied().collect();
            assert_eq!(to_bytes(&from_bytes(&bytes)), bytes);
        }
    }
}
