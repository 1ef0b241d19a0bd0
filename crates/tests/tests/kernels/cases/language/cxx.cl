//! options -cl-std=CLC++2021
//! needs __opencl_c_generic_address_space __opencl_c_program_scope_global_variables
//! buffer int out[4]
//! run test(out) global 4 local 4
//! expect out = 111 113 115 116
namespace shapes {
template <typename T> struct Pair {
    T first, second;
    Pair(T a, T b) : first(a), second(b) {}
    T sum() const { return first + second; }
};
} // namespace shapes
using Ints = shapes::Pair<int>;

Ints min(Ints a, Ints b) { return {min(a.first, b.first), min(a.second, b.second)}; }

// Its constructor runs while the program is built.
Ints limit(2, 100);

kernel void test(global int *out) {
    int i = get_global_id(0);
    auto shifted = [&](int by) { return min(Ints(i, 200), limit).sum() + by; };
    out[i] = shifted(work_group_scan_inclusive_add(1) + 10);
}
