static float uniform(uint *state)
{
    *state ^= *state << 13;
    *state ^= *state >> 17;
    *state ^= *state << 5;
    return ((*state >> 8) + 1) * (1.0f / 16777216.0f);
}

// The average price along one random path per work-item, with Box-Muller normals.
__kernel void monte_carlo(__global const uint *seeds, __global float *average, int steps, float drift, float vol)
{
    const int path = get_global_id(0);
    uint state = seeds[path];
    float price = 1.0f, total = 0.0f;
    for (int t = 0; t < steps; ++t) {
        float radius = sqrt(-2.0f * log(uniform(&state)));
        float gauss = radius * cospi(2.0f * uniform(&state));
        price *= exp(drift + vol * gauss);
        total += price;
    }
    average[path] = total / steps;
}
