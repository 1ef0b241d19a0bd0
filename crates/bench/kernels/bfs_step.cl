// One level of a breadth-first search: each vertex of the frontier marks its unseen neighbours.
__kernel void bfs_step(__global const uint *first_edge, __global const uint *edges, __global int *level,
                       __global int *changed, int current, uint vertices)
{
    uint v = get_global_id(0);
    if (v < vertices && level[v] == current) {
        for (uint e = first_edge[v]; e < first_edge[v + 1]; e++) {
            uint w = edges[e];
            if (level[w] < 0) {
                level[w] = current + 1;
                *changed = 1;
            }
        }
    }
}
