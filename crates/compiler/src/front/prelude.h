// Comes before every program's source.
#include "opencl-c-base.h"

// The program is compiled for a real device, whatever form it takes on the way.
#undef __SPIR
#undef __SPIR__
#undef __SPIR64
#undef __SPIR64__

// `register`, `static` before OpenCL C 1.2, and bit-fields, which other drivers have taken.
#pragma OPENCL EXTENSION cl_clang_storage_class_specifiers : enable
#undef cl_clang_storage_class_specifiers
#pragma OPENCL EXTENSION __cl_clang_bitfields : enable
#undef __cl_clang_bitfields

// Clang's own is no constant expression. This one has the same bits.
#undef NAN
#define NAN (__builtin_nanf("0x3fffff"))

#include "khronos.h"
