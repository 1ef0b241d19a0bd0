//! Descriptors that the application hands over. This system has none, so no import gets further than
//! [`Offered::new`].

use std::io::{self, ErrorKind};

#[derive(Clone, Copy, Debug)]
pub enum Offered {}

impl Offered {
    pub fn new(_number: i32) -> io::Result<Self> {
        Err(io::Error::new(ErrorKind::Unsupported, "Windows has no dma-bufs or sync files"))
    }

    pub fn number(self) -> i32 {
        match self {}
    }

    pub fn is_device(self) -> bool {
        match self {}
    }

    pub fn with_copy<T, E>(
        self,
        _import: impl FnOnce(i32) -> Result<T, E>,
    ) -> io::Result<Result<T, E>> {
        match self {}
    }

    pub fn close(self) {
        match self {}
    }

    pub fn on_signal(self, _then: impl FnOnce(io::Result<()>) + Send + 'static) -> io::Result<()> {
        match self {}
    }
}

pub struct SharedPages(Offered);

impl SharedPages {
    pub fn map(offered: Offered, _must_write: bool) -> io::Result<Self> {
        match offered {}
    }

    pub fn start(&self) -> *mut u8 {
        match self.0 {}
    }

    pub fn length(&self) -> usize {
        match self.0 {}
    }

    pub fn adopt(&self) {
        match self.0 {}
    }

    pub fn announce(&self, _begins: bool) -> io::Result<()> {
        match self.0 {}
    }
}
