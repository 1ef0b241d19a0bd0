// A private pointer becomes generic on its way through memory.
//! options -cl-std=CL3.0
//! needs __opencl_c_generic_address_space
//! buffer int zeros[16]
//! buffer int a[16]
//! run stored(zeros, a) global 16 local 16
//! expect a = 3..19
//! run loaded(zeros, a) global 16 local 16
//! expect a = 4..20
kernel void stored(global int *zeros, global int *a) {
    int i = get_local_id(0), own[8];
    for (int k = 0; k < 8; k++) own[k] = i + k;
    union { private int *pointers[4]; ulong words[4]; } table;
    table.pointers[zeros[i]] = own;
    a[i] = ((int *)table.words[zeros[15 - i]])[3 + zeros[i]];
}

kernel void loaded(global int *zeros, global int *a) {
    int i = get_local_id(0), own[8];
    for (int k = 0; k < 8; k++) own[k] = i + k;
    union { ulong words[4]; int *pointers[4]; } table;
    table.words[zeros[i]] = (ulong)(private int *)own;
    a[i] = table.pointers[zeros[15 - i]][4 + zeros[i]];
}
