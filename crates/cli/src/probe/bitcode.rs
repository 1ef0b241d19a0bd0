//! Writes LLVM's bitstream container, with no abbreviations.

/// The width of the codes that start a block, end one or start a record.
const CODE_WIDTH: u32 = 2;

pub struct Writer {
    words: Vec<u32>,
    bits: usize,
}

impl Writer {
    pub fn new() -> Self {
        Self { words: vec![u32::from_le_bytes(*b"BC\xc0\xde")], bits: 32 }
    }

    fn fixed(&mut self, value: u32, width: u32) {
        for bit in 0..width {
            self.words.resize(self.bits / 32 + 1, 0);
            self.words[self.bits / 32] |= (value >> bit & 1) << (self.bits % 32);
            self.bits += 1;
        }
    }

    /// Chunks of `width` bits, whose top bit says that another follows.
    fn variable(&mut self, mut value: u32, width: u32) {
        let more = 1 << (width - 1);
        while value >= more {
            self.fixed((value % more) | more, width);
            value /= more;
        }
        self.fixed(value, width);
    }

    fn align(&mut self) {
        self.bits = self.bits.next_multiple_of(32);
    }

    pub fn block(&mut self, id: u32, contents: impl FnOnce(&mut Self)) {
        self.fixed(1, CODE_WIDTH);
        self.variable(id, 8);
        self.variable(CODE_WIDTH, 4);
        self.align();
        self.fixed(0, 32);
        let start = self.words.len();
        contents(self);
        self.fixed(0, CODE_WIDTH);
        self.align();
        self.words[start - 1] = (self.words.len() - start) as u32;
    }

    pub fn record(&mut self, code: u32, operands: &[u32]) {
        self.fixed(3, CODE_WIDTH);
        for &value in [code, operands.len() as u32].iter().chain(operands) {
            self.variable(value, 6);
        }
    }

    /// A record whose last operands are characters.
    pub fn text(&mut self, code: u32, operands: &[u32], text: &str) {
        let all: Vec<_> = operands.iter().copied().chain(text.bytes().map(u32::from)).collect();
        self.record(code, &all);
    }

    pub fn finish(self) -> Vec<u8> {
        bytemuck::cast_slice(&self.words).to_vec()
    }
}
