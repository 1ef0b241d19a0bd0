// For each key, the first place in the table whose entry is not less than it.
__kernel void binary_search(__global const uint *table, const uint size, __global const uint *keys, __global uint *places)
{
    const size_t gid = get_global_id(0);
    const uint key = keys[gid];
    uint lo = 0, hi = size;
    while (lo < hi) {
        uint mid = lo + (hi - lo) / 2;
        if (table[mid] < key)
            lo = mid + 1;
        else
            hi = mid;
    }
    places[gid] = lo;
}
