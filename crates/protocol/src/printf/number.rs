//! The numeric conversions. They work on bits, so the floating-point mode plays no part.

use super::Conversion;

const FRACTION_BITS: u32 = 52;
const FRACTION: u64 = (1 << FRACTION_BITS) - 1;
const INFINITY: u64 = 0x7ff << FRACTION_BITS;

/// The bits of the `double` that equals a floating-point number of `size` bytes.
pub fn widen(bits: u64, size: usize) -> u64 {
    let (fraction_bits, bias) = match size {
        2 => (10, 15),
        4 => (23, 127),
        _ => return bits,
    };
    let sign = bits >> (size * 8 - 1) << 63;
    let exponent = (bits >> fraction_bits) & (2 * bias + 1);
    let fraction = (bits << (FRACTION_BITS - fraction_bits)) & FRACTION;
    sign | match (exponent, fraction) {
        (0, 0) => 0,
        (0, _) => {
            let shift = u64::from(fraction.leading_zeros()) - 11;
            (1024 - bias - shift) << FRACTION_BITS | (fraction << shift) & FRACTION
        }
        _ if exponent == 2 * bias + 1 => INFINITY | fraction,
        _ => (exponent + 1023 - bias) << FRACTION_BITS | fraction,
    }
}

impl Conversion {
    pub(super) fn integer(&self, bits: u64, size: usize, text: &mut Vec<u8>) {
        let unused = 64 - 8 * size;
        let (signed, unsigned) = ((bits << unused) as i64 >> unused, bits << unused >> unused);
        let marked = |mark| if self.alternate && unsigned != 0 { mark } else { "" };
        let (prefix, digits) = match self.letter {
            b'o' => ("", format!("{unsigned:o}")),
            b'u' => ("", unsigned.to_string()),
            b'x' => (marked("0x"), format!("{unsigned:x}")),
            b'X' => (marked("0X"), format!("{unsigned:X}")),
            _ => (self.sign(signed < 0), signed.unsigned_abs().to_string()),
        };
        let digits = digits.trim_start_matches('0');
        let octal_mark = if self.alternate && self.letter == b'o' { digits.len() + 1 } else { 0 };
        let least = self.precision.unwrap_or(1).max(octal_mark);
        self.pad(prefix, format!("{digits:0>least$}").as_bytes(), self.precision.is_none(), text);
    }

    pub(super) fn float(&self, bits: u64, text: &mut Vec<u8>) {
        let mut prefix = self.sign(bits >> 63 == 1).to_owned();
        let magnitude = bits << 1 >> 1;
        let value = f64::from_bits(magnitude);
        let precision = self.precision.unwrap_or(6);
        let mut body = match self.letter.to_ascii_lowercase() {
            _ if magnitude == INFINITY => "inf".to_owned(),
            _ if magnitude > INFINITY => "nan".to_owned(),
            b'f' => self.point(format!("{value:.precision$}")),
            b'e' => {
                let (digits, exponent) = scientific(value, precision);
                format!("{}e{exponent:+03}", self.point(digits))
            }
            b'g' => self.general(value, precision.max(1)),
            _ => {
                prefix.push_str("0x");
                self.hexadecimal(magnitude)
            }
        };
        if self.letter.is_ascii_uppercase() {
            prefix.make_ascii_uppercase();
            body.make_ascii_uppercase();
        }
        self.pad(&prefix, body.as_bytes(), magnitude < INFINITY, text);
    }

    fn general(&self, value: f64, significant: usize) -> String {
        let tidy = |digits: String| match digits.contains('.') && !self.alternate {
            true => digits.trim_end_matches('0').trim_end_matches('.').to_owned(),
            false => self.point(digits),
        };
        let (digits, exponent) = scientific(value, significant - 1);
        if (-4..significant as i32).contains(&exponent) {
            let decimals = (significant as i32 - 1 - exponent) as usize;
            tidy(format!("{value:.decimals$}"))
        } else {
            format!("{}e{exponent:+03}", tidy(digits))
        }
    }

    fn hexadecimal(&self, magnitude: u64) -> String {
        let (mut significand, exponent) = match magnitude >> FRACTION_BITS {
            0 => (magnitude, if magnitude == 0 { 0 } else { -1022 }),
            biased => (magnitude & FRACTION | 1 << FRACTION_BITS, biased as i64 - 1023),
        };
        if let Some(kept @ 0..13) = self.precision {
            let dropped = 4 * (13 - kept);
            let to_even = (1 << (dropped - 1)) - 1 + (significand >> dropped & 1);
            significand = (significand + to_even) >> dropped << dropped;
        }
        let fraction = format!("{:013x}", significand & FRACTION);
        let (fraction, least) = (fraction.trim_end_matches('0'), self.precision.unwrap_or(0));
        let digits = format!("{}.{fraction:0<least$}", significand >> FRACTION_BITS);
        format!("{}p{exponent:+}", self.point(digits.trim_end_matches('.').to_owned()))
    }

    /// The `#` flag keeps a point that no digit follows.
    fn point(&self, digits: String) -> String {
        if self.alternate && !digits.contains('.') { digits + "." } else { digits }
    }

    fn sign(&self, negative: bool) -> &'static str {
        match (negative, self.plus, self.space) {
            (true, ..) => "-",
            (_, true, _) => "+",
            (.., true) => " ",
            _ => "",
        }
    }
}

fn scientific(value: f64, decimals: usize) -> (String, i32) {
    let text = format!("{value:.decimals$e}");
    let (digits, exponent) = text.split_once('e').unwrap_or((&text, "0"));
    (digits.to_owned(), exponent.parse().unwrap_or(0))
}
