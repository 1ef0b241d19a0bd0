// Clang writes these null pointers as casts between address spaces.
//! options -cl-std=CL3.0
//! needs __opencl_c_generic_address_space __opencl_c_program_scope_global_variables
//! buffer int out[2] = 0
//! run test(out) global 1 local 1
//! expect out = 1 1

global int *global nowhere = (global int *)0;
global int *global also = NULL;
int *global generic_nowhere = (global int *)NULL;
global int one = 1;
int *global somewhere = &one;

kernel void test(global int *out) {
    out[0] = nowhere == 0 && also == 0 && generic_nowhere == 0;
    out[1] = *somewhere;
}
