// A bitonic sort of each group's keys.
__kernel void sort_local(__global const uint* keys, __global uint* sorted, __local uint* shared)
{
    const unsigned int tid = get_local_id(0);
    shared[tid] = keys[get_global_id(0)];
    barrier(CLK_LOCAL_MEM_FENCE);

    for (unsigned int k = 2; k <= get_local_size(0); k *= 2) {
        for (unsigned int j = k / 2; j > 0; j /= 2) {
            unsigned int partner = tid ^ j;
            if (partner > tid) {
                uint a = shared[tid], b = shared[partner];
                bool ascending = (tid & k) == 0;
                if ((a > b) == ascending) {
                    shared[tid] = b;
                    shared[partner] = a;
                }
            }
            barrier(CLK_LOCAL_MEM_FENCE);
        }
    }
    sorted[get_global_id(0)] = shared[tid];
}
