// Comes before every program's source.
#include "opencl-c-base.h"

// The program is compiled for a real device, whatever form it takes on the way.
#undef __SPIR
#undef __SPIR__
#undef __SPIR64
#undef __SPIR64__

// `register`, and `static` before OpenCL C 1.2, which other drivers have always taken.
#pragma OPENCL EXTENSION cl_clang_storage_class_specifiers : enable
#undef cl_clang_storage_class_specifiers
