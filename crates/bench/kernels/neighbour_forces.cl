// Lennard-Jones forces from a list of neighbours, stored so that a GPU's loads coalesce.
__kernel void neighbour_forces(__global float4 *force, __global const float4 *position, const int neighbours,
                               __global const int *list, const float cutoff2, const int atoms)
{
    uint idx = get_global_id(0);
    float4 mine = position[idx];
    float4 f = {0.0f, 0.0f, 0.0f, 0.0f};

    int j = 0;
    while (j < neighbours) {
        float4 theirs = position[list[j * atoms + idx]];
        float dx = mine.x - theirs.x, dy = mine.y - theirs.y, dz = mine.z - theirs.z;
        float r2 = dx * dx + dy * dy + dz * dz;
        if (r2 < cutoff2) {
            float inv2 = 1.0f / (r2 + 1.0f);
            float inv6 = inv2 * inv2 * inv2;
            float magnitude = inv2 * inv6 * (1.5f * inv6 - 2.0f);
            f.x += dx * magnitude;
            f.y += dy * magnitude;
            f.z += dz * magnitude;
        }
        j++;
    }
    force[idx] = f;
}
