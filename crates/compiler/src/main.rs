//! The helper program that compiles kernels.

mod llvm;

fn main() {
    llvm::initialise(&[]);
}
