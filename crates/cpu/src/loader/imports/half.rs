//! Converts to and from `half`, for a processor that cannot.

pub fn from_half(bits: u16) -> f32 {
    let (exponent, fraction) = (u32::from(bits >> 10 & 31), u32::from(bits & 1023));
    let magnitude = match exponent {
        0 => (fraction as f32 / (1 << 24) as f32).to_bits(),
        31 => 255 << 23 | fraction << 13,
        _ => (exponent + 112) << 23 | fraction << 13,
    };
    f32::from_bits(u32::from(bits >> 15) << 31 | magnitude)
}

/// Rounds once, to the nearest. The crate `half` first drops the low 32 bits of a `double`.
pub fn to_half(x: f64) -> u16 {
    const INFINITY: u16 = 0x7c00;
    let exponent = ((x.to_bits() >> 52 & 2047) as i32 - 1023).max(-14);
    let magnitude = match exponent {
        _ if x.is_nan() => INFINITY | 512 | (x.to_bits() >> 42 & 1023) as u16,
        16.. => INFINITY,
        // The leading one adds itself to the exponent, and so does a carry out of the fraction.
        _ => {
            let units = (x.abs() * 2f64.powi(10 - exponent)).round_ties_even();
            ((exponent + 14) << 10) as u16 + units as u16
        }
    };
    u16::from(x.is_sign_negative()) << 15 | magnitude
}

#[cfg(test)]
mod tests {
    use super::{from_half, to_half};

    #[test]
    fn every_half_comes_back_and_every_midpoint_goes_to_the_even_one() {
        assert_eq!([1, 0x3c00, 0xfbff].map(from_half), [1.0 / 16_777_216.0, 1.0, -65504.0]);
        assert_eq!([65519.9, 65520.0, -1e300, 1e-300].map(to_half), [0x7bff, 0x7c00, 0xfc00, 0]);
        assert!(from_half(to_half(f64::NAN)).is_nan() && from_half(0x7c00) == f32::INFINITY);
        for bits in (0..0x7bff).flat_map(|bits| [bits, bits | 0x8000]) {
            let [low, high] = [bits, bits + 1].map(|bits| f64::from(from_half(bits)));
            let middle = (low + high) / 2.0;
            let [below, above] = [middle.to_bits() - 1, middle.to_bits() + 1].map(f64::from_bits);
            let rounded = [low, below, middle, above].map(to_half);
            assert_eq!(rounded, [bits, bits, bits + bits % 2, bits + 1]);
        }
    }
}
