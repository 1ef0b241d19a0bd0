//! What one benchmark case does: its data, its launches and the results that they must give.

use bytemuck::Pod;
use half::f16;
use std::marker::PhantomData;

/// The most elements of a buffer that [`Plan::expect_sample`] computes on the host. That is
/// several for each place in a work-group of 256.
const SAMPLES: usize = 2000;

/// The byte that fills an output before a checked run. As a float of any size it is a NaN.
pub const POISON: u8 = 0xFF;

pub trait Element: Pod + Into<f64> {}
impl<T: Pod + Into<f64>> Element for T {}

/// A buffer or image of a plan.
#[derive(Clone, Copy)]
pub struct Array<T> {
    index: usize,
    len: usize,
    element: PhantomData<T>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    Input,
    /// Its contents are put back before each checked run.
    Output,
    /// Its contents are put back before each run.
    Updated,
}

pub struct Data {
    pub role: Role,
    pub bytes: Vec<u8>,
    /// The format, width and height of an image.
    pub image: Option<([u32; 2], usize, usize)>,
}

pub enum Value {
    Data(usize),
    Local(usize),
    Plain { bytes: Vec<u8>, integer: Option<i128> },
}

impl<T> From<Array<T>> for Value {
    fn from(array: Array<T>) -> Self {
        Self::Data(array.index)
    }
}

macro_rules! plain_values {
    ($integer:expr; $($type:ty),*) => {$(
        impl From<$type> for Value {
            fn from(value: $type) -> Self {
                Self::Plain { bytes: bytemuck::bytes_of(&value).to_vec(), integer: $integer(value) }
            }
        }
    )*};
}
plain_values!(|value| Some(i128::from(value)); i32, u32, u64);
plain_values!(|_| None; f32, f64, [f32; 4]);

/// A size, as the `int` or `uint` that kernels take.
impl From<usize> for Value {
    fn from(size: usize) -> Self {
        i32::try_from(size).expect("the scale keeps sizes within 31 bits").into()
    }
}

macro_rules! arguments {
    ($($value:expr),*) => { vec![$($crate::plan::Value::from($value)),*] };
}
pub(crate) use arguments;

pub struct Launch {
    pub global: Vec<usize>,
    /// Empty when the driver chooses.
    pub local: Vec<usize>,
    pub arguments: Vec<Value>,
}

/// How far a result may be from the host's.
#[derive(Clone, Copy)]
pub struct Tolerance {
    /// Relative to the expected value, or absolute where that is under 1.
    pub error: f64,
    /// The share of elements that may be further off, where rounding can tip a branch.
    pub outliers: f64,
}

pub const EXACT: Tolerance = within(0.0);

pub const fn within(error: f64) -> Tolerance {
    Tolerance { error, outliers: 0.0 }
}

/// How a kernel's output differs from the host's.
#[derive(Debug, PartialEq, thiserror::Error)]
pub enum Mismatch {
    #[error("{0} elements were not written")]
    Unwritten(usize),
    #[error("{count} of {checked} elements are wrong; element {first} is {actual}, not {wanted}")]
    Wrong { count: usize, checked: usize, first: usize, actual: f64, wanted: f64 },
}

type Compare = Box<dyn Fn(&[u8]) -> Result<(), Mismatch>>;

pub struct Check {
    pub data: usize,
    pub compare: Compare,
}

pub struct Plan {
    scale: f64,
    random: fastrand::Rng,
    pub data: Vec<Data>,
    pub launches: Vec<Launch>,
    pub checks: Vec<Check>,
}

impl Plan {
    pub fn new(scale: f64) -> Self {
        let random = fastrand::Rng::with_seed(1);
        Self { scale, random, data: Vec::new(), launches: Vec::new(), checks: Vec::new() }
    }

    /// Scales one of `dimensions` extents, so that their product grows with the scale.
    pub fn extent(&self, usual: usize, dimensions: i32, multiple: usize) -> usize {
        let scaled = usual as f64 * self.scale.powf(f64::from(dimensions).recip());
        (scaled as usize).max(1).next_multiple_of(multiple)
    }

    /// Scales a count, and keeps it a multiple of any local size.
    pub fn count(&self, usual: usize) -> usize {
        self.extent(usual, 1, 512)
    }

    pub fn random<T>(&mut self, n: usize, mut make: impl FnMut(&mut fastrand::Rng) -> T) -> Vec<T> {
        (0..n).map(|_| make(&mut self.random)).collect()
    }

    pub fn floats(&mut self, n: usize, low: f32, high: f32) -> Vec<f32> {
        self.random(n, |random| low + (high - low) * random.f32())
    }

    pub fn doubles(&mut self, n: usize, low: f64, high: f64) -> Vec<f64> {
        self.random(n, |random| low + (high - low) * random.f64())
    }

    pub fn halves(&mut self, n: usize, low: f32, high: f32) -> Vec<f16> {
        self.floats(n, low, high).into_iter().map(f16::from_f32).collect()
    }

    pub fn bytes(&mut self, n: usize) -> Vec<u8> {
        let mut bytes = vec![0; n];
        self.random.fill(&mut bytes);
        bytes
    }

    fn add<T>(&mut self, role: Role, bytes: Vec<u8>) -> Array<T> {
        let len = bytes.len() / size_of::<T>();
        self.data.push(Data { role, bytes, image: None });
        Array { index: self.data.len() - 1, len, element: PhantomData }
    }

    pub fn input<T: Element>(&mut self, values: &[T]) -> Array<T> {
        self.add(Role::Input, bytemuck::cast_slice(values).to_vec())
    }

    pub fn updated<T: Element>(&mut self, values: &[T]) -> Array<T> {
        self.add(Role::Updated, bytemuck::cast_slice(values).to_vec())
    }

    pub fn output<T: Element>(&mut self, n: usize) -> Array<T> {
        self.add(Role::Output, vec![POISON; n * size_of::<T>()])
    }

    /// An output that starts as zeros, for a kernel that leaves some of it alone.
    pub fn zeroed_output<T: Element>(&mut self, n: usize) -> Array<T> {
        self.add(Role::Output, vec![0; n * size_of::<T>()])
    }

    pub fn make_image<T>(
        &mut self,
        array: Array<T>,
        format: [u32; 2],
        width: usize,
        height: usize,
    ) {
        self.data[array.index].image = Some((format, width, height));
    }

    /// Adds a launch. As host programs do, it rounds the global size up to whole groups.
    pub fn launch(&mut self, global: &[usize], local: &[usize], arguments: Vec<Value>) {
        let mut global = global.to_vec();
        for (size, &multiple) in global.iter_mut().zip(local) {
            *size = size.next_multiple_of(multiple);
        }
        self.launches.push(Launch { global, local: local.to_vec(), arguments });
    }

    /// Checks every element against `reference`.
    pub fn expect<T: Element>(
        &mut self,
        array: Array<T>,
        tolerance: Tolerance,
        reference: impl FnMut(usize) -> T,
    ) {
        self.expect_each(array, 1, tolerance, reference);
    }

    /// Checks elements spread over the array, where the host would take long to compute them all.
    /// The others must have been written.
    pub fn expect_sample<T: Element>(
        &mut self,
        array: Array<T>,
        tolerance: Tolerance,
        reference: impl FnMut(usize) -> T,
    ) {
        // An odd step visits every lane of a vector and every place in a group.
        self.expect_each(array, (array.len / SAMPLES) | 1, tolerance, reference);
    }

    fn expect_each<T: Element>(
        &mut self,
        array: Array<T>,
        step: usize,
        tolerance: Tolerance,
        reference: impl FnMut(usize) -> T,
    ) {
        let expected: Vec<T> = (0..array.len).step_by(step).map(reference).collect();
        let compare = Box::new(move |bytes: &[u8]| compare(bytes, &expected, step, tolerance));
        self.checks.push(Check { data: array.index, compare });
    }
}

fn compare<T: Element>(
    bytes: &[u8],
    expected: &[T],
    step: usize,
    tolerance: Tolerance,
) -> Result<(), Mismatch> {
    let elements = || bytes.chunks_exact(size_of::<T>());
    if step > 1 {
        // A hash is the poison by chance once in 2^32 words, so a few such words prove nothing.
        let unwritten = elements().filter(|bytes| bytes.iter().all(|&byte| byte == POISON)).count();
        if unwritten > 2 {
            return Err(Mismatch::Unwritten(unwritten));
        }
    }
    let actual = elements().step_by(step).map(bytemuck::pod_read_unaligned::<T>);
    let pairs = actual.zip(expected).map(|(actual, &expected)| (actual.into(), expected.into()));
    let close = |actual: f64, expected: f64| {
        (actual - expected).abs() <= tolerance.error * expected.abs().max(1.0)
    };
    let mut wrong = pairs.enumerate().filter(|&(_, (actual, expected))| !close(actual, expected));
    let Some((first, (actual, wanted))) = wrong.next() else { return Ok(()) };
    let (count, checked) = (1 + wrong.count(), expected.len());
    if count as f64 <= tolerance.outliers * checked as f64 {
        return Ok(());
    }
    Err(Mismatch::Wrong { count, checked, first: first * step, actual, wanted })
}

#[cfg(test)]
mod tests {
    use super::{EXACT, Mismatch, Tolerance, compare, within};

    fn verdict(
        actual: &[f32],
        expected: &[f32],
        step: usize,
        tolerance: Tolerance,
    ) -> Result<(), Mismatch> {
        compare(bytemuck::cast_slice(actual), expected, step, tolerance)
    }

    #[test]
    fn result_within_the_tolerance_passes() {
        assert_eq!(verdict(&[1000.5, 0.0005], &[1000.0, 0.0], 1, within(1e-3)), Ok(()));
    }

    #[test]
    fn wrong_result_is_located() {
        let message = "1 of 2 elements are wrong; element 1 is 3, not 2";
        assert_eq!(verdict(&[1.0, 3.0], &[1.0, 2.0], 1, EXACT).unwrap_err().to_string(), message);
    }

    #[test]
    fn nan_is_never_close() {
        assert!(verdict(&[f32::NAN], &[1.0], 1, within(1e9)).is_err());
    }

    #[test]
    fn sample_notices_elements_that_were_skipped() {
        let poison = f32::from_bits(u32::MAX);
        let actual = [1.0, poison, poison, 1.0, poison, poison];
        assert_eq!(verdict(&actual, &[1.0; 2], 3, EXACT), Err(Mismatch::Unwritten(4)));
    }
}
