// One pass of a bitonic sort in global memory. The host launches it once per stage and distance.
__kernel void sort_global(__global float *data, const uint run, const uint distance)
{
    uint id = get_global_id(0);
    uint lo = (id / distance) * 2 * distance + id % distance;
    uint hi = lo + distance;
    float a = data[lo];
    float b = data[hi];
    int up = (lo & run) == 0;
    data[lo] = up ? fmin(a, b) : fmax(a, b);
    data[hi] = up ? fmax(a, b) : fmin(a, b);
}
