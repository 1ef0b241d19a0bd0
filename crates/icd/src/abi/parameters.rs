//! The shapes that OpenCL's pointer parameters come in. Any of the pointers may be null.

use super::{Borrowed, Handle, Object, Subject};
use smallvec::SmallVec;
use sorrel_runtime::{Context, Error, ErrorKind, Memory, Result, bail, ensure, error};
use std::ffi::{CStr, c_char, c_void};
use std::sync::Arc;

/// A place for a result.
#[repr(transparent)]
pub struct Out<T>(*mut T);

impl<T> Out<T> {
    pub fn is_null(&self) -> bool {
        self.0.is_null()
    }

    pub fn set(&self, value: T) {
        if !self.is_null() {
            // SAFETY: the application gave the address as a place for a `T`.
            unsafe { self.0.write_unaligned(value) };
        }
    }
}

/// Goes back to the application's callback, on any thread.
#[repr(transparent)]
#[derive(Clone, Copy)]
pub struct UserData(*mut c_void);

// SAFETY: the driver never follows it, and the specification makes callbacks thread-safe.
unsafe impl Send for UserData {}
// SAFETY: as above.
unsafe impl Sync for UserData {}

impl UserData {
    pub fn require_callback<T>(self, callback: Option<T>) -> Result<()> {
        let is_stray = callback.is_none() && !self.0.is_null();
        ensure!(!is_stray, InvalidValue, "there is user data but no callback");
        Ok(())
    }
}

/// A C string.
#[repr(transparent)]
#[derive(Clone, Copy)]
pub struct Text(*const c_char);

impl Subject for Text {}

impl Text {
    pub fn bytes(&self) -> Option<&[u8]> {
        // SAFETY: the application gave the address as a C string.
        (!self.0.is_null()).then(|| unsafe { CStr::from_ptr(self.0) }.to_bytes())
    }

    pub fn string(&self) -> Option<String> {
        self.bytes().map(sorrel_protocol::text::from_bytes)
    }

    /// # Safety
    ///
    /// The text has at least `length` bytes, or ends in a zero if `length` is 0.
    pub unsafe fn with_length(&self, length: usize) -> Option<&[u8]> {
        if length == 0 || self.0.is_null() {
            return self.bytes();
        }
        // SAFETY: as the caller promises.
        Some(unsafe { std::slice::from_raw_parts(self.0.cast(), length) })
    }
}

/// An origin or a region.
#[repr(transparent)]
#[derive(Clone, Copy)]
pub struct Triple(*const [u64; 3]);

impl Triple {
    pub fn get(self) -> Result<[u64; 3]> {
        ensure!(!self.0.is_null(), InvalidValue, "an origin or the region is null");
        // SAFETY: the application gave the address as that of three sizes.
        Ok(unsafe { self.0.read_unaligned() })
    }

    /// An origin in an image. It has a fourth number only where a mipmap's level needs that place.
    pub fn origin_in(self, image: &Memory) -> Result<[u64; 4]> {
        let [x, y, z] = self.get()?;
        let has_fourth = image.as_image()?.shape.level_axis() == Some(3);
        // SAFETY: for such an image, the application gave the address as that of four sizes.
        let fourth = has_fourth.then(|| unsafe { self.0.add(1).cast::<u64>().read_unaligned() });
        Ok([x, y, z, fourth.unwrap_or(0)])
    }
}

/// A pointer and then a size.
#[derive(Clone, Copy)]
pub struct Bytes {
    start: *const u8,
    pub size: usize,
}

impl Bytes {
    /// # Safety
    ///
    /// `start` is null, or has `size` readable bytes for as long as the value lives.
    pub unsafe fn new(start: *const u8, size: usize) -> Self {
        Self { start, size }
    }

    pub fn is_null(&self) -> bool {
        self.start.is_null()
    }

    /// `what` names the parameter.
    pub fn get(&self, what: &str) -> Result<&[u8]> {
        ensure!(!self.is_null(), InvalidValue, "{what} is null");
        ensure!(self.size <= isize::MAX as usize, InvalidValue, "{what} has {} bytes", self.size);
        // SAFETY: by `new`.
        Ok(unsafe { std::slice::from_raw_parts(self.start, self.size) })
    }

    /// The bytes as one handle, if they have that size.
    pub fn handle<T>(&self) -> Option<Handle<T>> {
        let fits = !self.is_null() && self.size == size_of::<Handle<T>>();
        // SAFETY: by `new`, and the application says that a handle is there.
        fits.then(|| unsafe { self.start.cast::<Handle<T>>().read_unaligned() })
    }

    /// The bytes as 64-bit words.
    pub fn words(&self, what: &str) -> Result<Vec<u64>> {
        let (words, rest) = self.get(what)?.as_chunks();
        ensure!(
            rest.is_empty(),
            InvalidValue,
            "{what} has {} bytes, not a multiple of 8",
            self.size
        );
        Ok(words.iter().copied().map(u64::from_ne_bytes).collect())
    }
}

/// A count and then a pointer.
#[derive(Clone, Copy)]
pub struct List<T> {
    pub count: u32,
    start: *const T,
}

impl<T> List<T> {
    /// # Safety
    ///
    /// `start` is null, or has `count` readable items for as long as the value lives.
    pub unsafe fn new(count: u32, start: *const T) -> Self {
        Self { count, start }
    }

    /// Refuses a count without a list, and a list without a count. `what` names the items.
    pub fn get(&self, what: &str) -> Result<&[T]> {
        match (self.count, self.start.is_null()) {
            (0, true) => Ok(&[]),
            (0, false) => bail!(InvalidValue, "there is a list of {what}, but its count is 0"),
            (count, true) => bail!(InvalidValue, "the list of {count} {what} is null"),
            // SAFETY: by `new`.
            (count, false) => Ok(unsafe { std::slice::from_raw_parts(self.start, count as usize) }),
        }
    }

    pub fn get_some(&self, what: &str) -> Result<&[T]> {
        ensure!(self.count > 0, InvalidValue, "the list of {what} is empty");
        self.get(what)
    }
}

impl<T: Object> List<Handle<T>> {
    pub fn objects(&self, what: &str) -> Result<SmallVec<[Borrowed<T>; 4]>> {
        self.get(what)?.iter().map(|handle| handle.get()).collect()
    }
}

impl<T: Object> Subject for List<Handle<T>> {
    fn context(self) -> Option<Arc<Context>> {
        self.get("objects").ok()?.first()?.context()
    }
}

/// Room for a list of results, and a place for how many there are.
#[derive(Clone, Copy)]
pub struct Listing<T> {
    room: u32,
    start: *mut T,
    count: *mut u32,
}

impl<T: Copy> Subject for Listing<T> {}

impl<T> Listing<T> {
    /// # Safety
    ///
    /// `start` is null, or has room for `room` items for as long as the value lives.
    pub unsafe fn new(room: u32, start: *mut T, count: Out<u32>) -> Self {
        Self { room, start, count: count.0 }
    }

    pub fn wants_items(&self) -> bool {
        !self.start.is_null()
    }

    pub fn require_room(&self, items: usize) -> Result<()> {
        let fits = !self.wants_items() || self.room as usize >= items;
        ensure!(fits, InvalidValue, "the list has room for {} items, and needs {items}", self.room);
        Ok(())
    }

    /// Refuses a call that could return nothing.
    pub fn require_purpose(&self) -> Result<()> {
        let asks = self.wants_items() || !self.count.is_null();
        ensure!(asks, InvalidValue, "the list and the place for its count are both null");
        self.require_room(1)
    }

    /// Makes only as many items as there is room for.
    pub fn give(&self, count: usize, items: impl IntoIterator<Item = T>) {
        Out(self.count).set(count as u32);
        let room = if self.wants_items() { self.room as usize } else { 0 };
        for (index, item) in items.into_iter().take(room).enumerate() {
            // SAFETY: by `new`, as the index is under `room`.
            unsafe { self.start.add(index).write_unaligned(item) };
        }
    }
}

/// The last three parameters of a query.
pub struct Info {
    room: usize,
    value: *mut u8,
    size: Out<usize>,
}

impl Info {
    /// # Safety
    ///
    /// `value` is null, or has `room` bytes for as long as the value lives.
    pub unsafe fn new(room: usize, value: *mut u8, size: Out<usize>) -> Self {
        Self { room, value, size }
    }

    pub fn room(&self) -> usize {
        self.room
    }

    /// Reports the answer's size, and returns where to put it, if anywhere.
    pub fn reserve(self, bytes: usize) -> Result<Option<*mut u8>> {
        let fits = self.value.is_null() || self.room >= bytes;
        ensure!(
            fits,
            InvalidValue,
            "the answer has {bytes} bytes, and there is room for {}",
            self.room
        );
        self.size.set(bytes);
        Ok((!self.value.is_null()).then_some(self.value))
    }

    pub fn list<T: Copy>(self, items: &[T]) -> Result<()> {
        if let Some(place) = self.reserve(size_of_val(items))? {
            // SAFETY: `reserve` found room for these bytes.
            unsafe { place.copy_from_nonoverlapping(items.as_ptr().cast(), size_of_val(items)) };
        }
        Ok(())
    }

    pub fn uint(self, value: u32) -> Result<()> {
        self.list(&[value])
    }

    pub fn int(self, value: i32) -> Result<()> {
        self.list(&[value])
    }

    /// A `cl_ulong`, a `size_t`, a bit field or an address.
    pub fn ulong(self, value: u64) -> Result<()> {
        self.list(&[value])
    }

    pub fn flag(self, value: bool) -> Result<()> {
        self.uint(value.into())
    }

    pub fn handle<T: Object>(self, object: &T) -> Result<()> {
        self.list(&[Handle::of(object)])
    }

    pub fn optional_handle<T: Object>(self, object: Option<&Arc<T>>) -> Result<()> {
        self.list(&[Handle::of_optional(object)])
    }

    pub fn handles<T: Object>(self, objects: &[Arc<T>]) -> Result<()> {
        self.list(&objects.iter().map(|object| Handle::of(&**object)).collect::<Vec<_>>())
    }

    pub fn text(self, text: impl AsRef<[u8]>) -> Result<()> {
        self.list(&[text.as_ref(), &[0]].concat())
    }

    pub fn unknown(self, name: u32) -> Result<()> {
        Err(error!(InvalidValue, "{name:#X} is not a query that this object answers"))
    }
}

/// Names and values by turns, up to a name of 0.
#[repr(transparent)]
#[derive(Clone, Copy)]
pub struct Properties(*const u64);

impl Subject for Properties {}

pub struct Parsed<const N: usize, const L: usize> {
    pub given: Vec<u64>,
    pub values: [Option<u64>; N],
    pub lists: [Option<Vec<u64>>; L],
}

impl Properties {
    pub const NONE: Self = Self(std::ptr::null());

    /// Every `step`th word is a name. The result has the closing 0, or is empty for a null list.
    pub fn words(self, step: usize) -> Vec<u64> {
        let mut words = Vec::new();
        while !self.0.is_null() && (words.len() % step != 1 % step || words.last() != Some(&0)) {
            // SAFETY: the application's list goes on until a name of 0, which is yet to come.
            words.push(unsafe { self.0.add(words.len()).read_unaligned() });
        }
        words
    }

    /// As [`Self::parse`], where each of `lists` is followed by any number of values and a 0.
    pub fn parse_with_lists<const N: usize, const L: usize>(
        self,
        names: [u64; N],
        lists: [u64; L],
    ) -> Result<Parsed<N, L>> {
        let mut parsed =
            Parsed { given: Vec::new(), values: [None; N], lists: [const { None }; L] };
        let mut next = || {
            // SAFETY: the application's list goes on until a name of 0, and this stops there.
            parsed.given.push(unsafe { self.0.add(parsed.given.len()).read_unaligned() });
            parsed.given[parsed.given.len() - 1]
        };
        while !self.0.is_null()
            && let name @ 1.. = next()
        {
            let place = |known: &[u64]| known.iter().position(|&it| it == name);
            let is_repeated = match (place(&names), place(&lists)) {
                (Some(index), _) => parsed.values[index].replace(next()).is_some(),
                (_, Some(index)) => {
                    let items = std::iter::repeat_with(&mut next).take_while(|&it| it != 0);
                    parsed.lists[index].replace(items.collect()).is_some()
                }
                _ => bail!(InvalidProperty, "the property {name:#X} is not supported"),
            };
            ensure!(!is_repeated, InvalidProperty, "the property {name:#X} is given twice");
        }
        Ok(parsed)
    }

    /// The list as given, and the value of each of `names`. Any other name, or one that comes
    /// twice, is an error of the kind `invalid`.
    pub fn parse<const N: usize>(
        self,
        names: [u64; N],
        invalid: ErrorKind,
    ) -> Result<(Vec<u64>, [Option<u64>; N])> {
        let (words, mut values) = (self.words(2), [None; N]);
        for &[name, value] in words.as_chunks().0 {
            let index = names.iter().position(|&known| known == name);
            let Some(index) = index else {
                return Err(Error::new(
                    invalid,
                    format!("the property {name:#X} is not supported"),
                ));
            };
            if values[index].replace(value).is_some() {
                return Err(Error::new(invalid, format!("the property {name:#X} is given twice")));
            }
        }
        Ok((words, values))
    }
}
