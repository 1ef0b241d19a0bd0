#define BINS 256

__kernel void histogram_local(__global const uchar *data, int length, __global uint *histogram)
{
    __local uint bins[BINS];
    int lid = get_local_id(0);
    for (int i = lid; i < BINS; i += get_local_size(0))
        bins[i] = 0;
    barrier(CLK_LOCAL_MEM_FENCE);

    for (int i = get_global_id(0); i < length; i += get_global_size(0))
        atomic_inc(&bins[data[i]]);
    barrier(CLK_LOCAL_MEM_FENCE);

    for (int i = lid; i < BINS; i += get_local_size(0))
        atomic_add(&histogram[i], bins[i]);
}
