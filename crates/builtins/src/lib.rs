//! The OpenCL C built-in library, as embedded spir64 bitcode.
