// Every work-item that finds a point inside the circle bumps one counter.
__kernel void count_matches(__global const int2 *points, int radius, __global uint *count)
{
    int2 p = points[get_global_id(0)];
    if (p.x * p.x + p.y * p.y <= radius * radius)
        atomic_inc(count);
}
