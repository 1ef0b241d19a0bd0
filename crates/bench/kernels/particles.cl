// Particles fall with drag, and bounce off the floor.
__kernel void particles(__global float4 *position, __global float4 *velocity, float4 gravity, float dt, int steps)
{
    unsigned int i = get_global_id(0);
    float4 p = position[i];
    float4 v = velocity[i];
    for (int s = 0; s < steps; s++) {
        v += (gravity - 0.1f * length(v) * v) * dt;
        p += v * dt;
        if (p.y < 0.0f) {
            p.y = -p.y;
            v.y *= -0.8f;
        }
    }
    position[i] = p;
    velocity[i] = v;
}
