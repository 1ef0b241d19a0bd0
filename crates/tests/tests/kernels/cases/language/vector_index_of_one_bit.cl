// A `bool` that indexes a vector stays one bit wide in LLVM.
//! buffer int in[160] = 0..160
//! buffer int picked[40]
//! buffer int changed[160]
//! run test(in, picked, changed) global 40
//! expect picked = 0 1
//! expect changed = 9 1 2 3 0 9 2 3
kernel void test(global const int4 *in, global int *picked, global int4 *changed) {
    int i = get_global_id(0);
    bool odd = i & 1;
    int4 v = in[i] & 3;
    picked[i] = v[odd];
    v[odd] = 9;
    changed[i] = v;
}
