//! The application's standard output and standard error.

use std::fs::File;
use std::io::{self, Write};
use std::mem::ManuallyDrop;
use std::os::windows::io::{AsRawHandle, FromRawHandle};

/// Writes to standard output. The application may have a C library of its own, whose buffer is
/// out of reach, so the text can overtake what it has printed and not flushed.
pub fn print(text: &[u8]) {
    write(&io::stdout(), text);
}

pub fn print_error(text: &[u8]) {
    write(&io::stderr(), text);
}

/// The standard library's own streams refuse to write anything but UTF-8 to a console.
fn write(stream: &impl AsRawHandle, text: &[u8]) {
    // SAFETY: the handle is only written to, which fails if the application has none.
    let mut file = ManuallyDrop::new(unsafe { File::from_raw_handle(stream.as_raw_handle()) });
    let _ = file.write_all(text);
}
