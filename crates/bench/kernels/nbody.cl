// All pairs. A group stages the bodies through local memory; w holds the mass.
__kernel void nbody(__global const float4* pos, __global float4* acc, int count, float softening,
                    __local float4* cached)
{
    int gid = get_global_id(0), lid = get_local_id(0), tile = get_local_size(0);
    float4 me = pos[gid];
    float4 a = (float4)(0.0f);

    for (int start = 0; start < count; start += tile) {
        cached[lid] = pos[start + lid];
        barrier(CLK_LOCAL_MEM_FENCE);
        for (int j = 0; j < tile; j++) {
            float4 other = cached[j];
            float4 d = other - me;
            float inv = rsqrt(d.x * d.x + d.y * d.y + d.z * d.z + softening);
            a.xyz += (other.w * inv * inv * inv) * d.xyz;
        }
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    acc[gid] = a;
}
