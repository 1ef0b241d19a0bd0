//! OpenCL objects and their rules, in safe code.
