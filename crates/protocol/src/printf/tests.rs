use super::{MAX_FIELD, TextLimit, number, render, text_limits};
use crate::metadata::{PrintfArgument, PrintfSite};
use std::ffi::CString;

fn printed(format: &str, argument: PrintfArgument, bytes: &[u8]) -> String {
    let mut record = [&[0; 8], bytes].concat();
    record.resize(record.len().next_multiple_of(8), 0);
    let site = PrintfSite { format: Some(format.into()), arguments: vec![argument] };
    String::from_utf8(render(&[site], &record)).unwrap()
}

/// What the C library prints, in the "C" locale.
macro_rules! reference {
    ($format:expr, $value:expr) => {{
        let (format, mut text) = (CString::new($format).unwrap(), vec![0u8; 1024]);
        // SAFETY: the format has one conversion, which suits the value, and the size is the buffer's.
        let length = unsafe { libc::snprintf(text.as_mut_ptr().cast(), 1024, format.as_ptr(), $value) };
        String::from_utf8(text[..length as usize].to_vec()).unwrap()
    }};
}

fn formats(endings: &[&str]) -> Vec<String> {
    let mut formats = Vec::new();
    for flags in ["", "-", "+", " ", "#", "0", "+0", "-#0"] {
        for field in ["", "12", ".0", ".1", "14.4", ".17"] {
            formats.extend(endings.iter().map(|ending| format!("<%{flags}{field}{ending}>")));
        }
    }
    formats
}

#[test]
fn floating_point_numbers_print_as_in_c() {
    let values =
        [0.0, -0.0, 0.5, 1.5, 2.5, -1e-5, 1e-4, 0.1, 9.9996, 1e6, 123456.789, 1e300, 5e-324];
    for format in formats(&["f", "F", "e", "E", "g", "G", "a", "A"]) {
        for value in values.into_iter().chain([f64::NEG_INFINITY, f64::NAN]) {
            let ours = printed(
                &format,
                PrintfArgument::Float { bytes: 8, count: 1 },
                &value.to_le_bytes(),
            );
            assert_eq!(ours, reference!(&*format, value), "{format} of {value:e}");
        }
    }
}

#[test]
fn integers_print_as_in_c() {
    for format in formats(&["d", "i", "u", "o", "x", "X", "hhd", "hu"]) {
        for value in [0, 1, -1, 8, 200, 70000, i32::MIN] {
            let ours = printed(
                &format,
                PrintfArgument::Integer { bytes: 4, count: 1 },
                &value.to_le_bytes(),
            );
            assert_eq!(ours, reference!(&*format, value), "{format} of {value}");
        }
    }
}

#[test]
fn narrow_floats_widen_exactly() {
    for value in [0.0, -1.5, 1e-45, 3e-39, f32::MAX, f32::INFINITY] {
        assert_eq!(number::widen(value.to_bits().into(), 4), f64::from(value).to_bits());
    }
    assert_eq!(number::widen(0xc100, 2), (-2.5f64).to_bits());
    assert_eq!(number::widen(1, 2), 2f64.powi(-24).to_bits());
}

#[test]
fn vectors_and_strings_fill_their_fields() {
    let shorts = PrintfArgument::Integer { bytes: 2, count: 3 };
    assert_eq!(printed("%3v3hd%%", shorts, &[1, 0, 0xfe, 0xff, 3, 0]), "  1, -2,  3%");
    let literals = PrintfArgument::Text(vec![b"no".to_vec(), b"three\0".to_vec()]);
    assert_eq!(printed("%-5.3s|", literals, &[1]), "thr  |");
}

#[test]
fn what_is_no_conversion_prints_as_it_stands() {
    let one = || PrintfArgument::Integer { bytes: 4, count: 1 };
    assert_eq!(printed("%n %d %d %", one(), &[7]), "%n 7 %d %");
    assert_eq!(printed("%99999999999999999999d", one(), &[7]).len(), MAX_FIELD);
}

#[test]
fn only_strings_have_a_limit() {
    let limits = [None, Some(TextLimit::Whole), Some(TextLimit::Bytes(3)), None, None];
    assert_eq!(text_limits(b"%%s %v4hld %s %-8.3s %*p"), limits);
    assert_eq!(text_limits(b"%n %.*s\0%s"), [None, Some(TextLimit::Given)]);
}
