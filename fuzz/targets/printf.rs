//! Any format, with any arguments and records. The input is three lines: the format, a letter for
//! each argument's type, and the arguments' bytes.
#![no_main]

use sorrel_protocol::metadata::{PrintfArgument, PrintfSite};

fn argument(letter: &u8) -> PrintfArgument {
    let (bytes, count) =
        (1 << (letter & 3), [1, 1, 1, 2, 3, 4, 8, 16][usize::from(letter >> 2 & 7)]);
    match letter >> 5 & 3 {
        0 if letter & 1 != 0 => PrintfArgument::Copied,
        0 => PrintfArgument::Text(vec![b"one".to_vec(), Vec::new()]),
        1 => PrintfArgument::Float { bytes: bytes.max(2), count },
        _ => PrintfArgument::Integer { bytes, count },
    }
}

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let [format, types, values] = input.splitn(3, |&byte| byte == b'\n').collect::<Vec<_>>()[..]
    else {
        return;
    };
    // An empty line stands for a format that the kernel supplies, as its first argument.
    let format = (!format.is_empty()).then(|| format.to_vec());
    let site = PrintfSite { format, arguments: types.iter().map(argument).collect() };
    sorrel_protocol::printf::render(&[site], &[&[0; 8], values].concat());
});
