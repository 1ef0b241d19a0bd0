// Sub-groups are numbered along x, then y, then z, even if the kernel never asks for its id along y.
//! needs sub_groups_of_8
//! options -cl-std=CL3.0
//! buffer uint planes[96]
//! run test(planes) global 16 2 3 local 16 2 3
//! expect planes = 0*32 1*32 2*32
__attribute__((intel_reqd_sub_group_size(8))) kernel void test(global uint *planes) {
    planes[get_sub_group_id() * 8 + get_sub_group_local_id()] = get_local_id(2);
}
