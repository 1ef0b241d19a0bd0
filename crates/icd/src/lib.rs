//! The C ABI of the driver: handles, pointer checks and error codes.
