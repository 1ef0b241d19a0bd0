//! Programs that arrive as SPIR-V or as SPIR 1.2. The modules are made when the tests run, by
//! `spirv-as` and by Clang.

mod cases;
mod checked;
mod compiled;
mod far;
mod linking;
mod malformed;
mod sketch;
mod spir;
mod tools;
