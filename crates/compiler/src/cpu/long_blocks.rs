//! Cuts long basic blocks into pieces, in code that the application waits for.
//!
//! LLVM selects and schedules instructions one block at a time, and takes longer for each instruction
//! the longer the block is. The pieces fall through into one another, so the cuts cost only the few
//! patterns that would have spanned them.

use crate::llvm::{Opcode, Value};

/// A longer block is cut into pieces of this many instructions. Pieces of 150 halved the time of code
/// generation for a video encoder's transforms, and took a third off that of an FFT, with no more code.
pub const PIECE: usize = 150;
/// A block is left whole unless it has this many pieces. Judgement: hot loops are seldom longer.
const FEWEST_PIECES: usize = 3;

pub fn cut(function: Value, piece: usize) {
    for block in function.blocks().collect::<Vec<_>>() {
        let instructions: Vec<Value> = block.instructions().collect();
        // A phi must start its block, and an `alloca` has a fixed place only in the entry.
        let is_bound = |it: &Value| it.is(Opcode::LLVMPHI) || it.is(Opcode::LLVMAlloca);
        let free = instructions.rsplit(is_bound).next().unwrap_or_default();
        if free.len() >= FEWEST_PIECES * piece {
            // From the end, so that each instruction moves once.
            for piece in free.chunks_exact(piece).skip(1).rev() {
                piece[0].split_block().keep_apart();
            }
        }
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_long_block_is_cut_after_its_phis_and_variables() {
        crate::pass_tests::check_each("cpu/long_blocks", |function| super::cut(function, 2));
    }
}
