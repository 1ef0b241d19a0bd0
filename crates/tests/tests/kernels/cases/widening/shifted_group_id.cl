// This is no global id, although 36 is 4 modulo 32.
//! buffer ulong out[32]
//! run test(out) global 32 local 16
//! expect out = reference
kernel __attribute__((reqd_work_group_size(16, 1, 1))) void test(global ulong *out) {
    out[get_global_id(0)] = (get_group_id(0) << 36) + get_local_id(0);
}
