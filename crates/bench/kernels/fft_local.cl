#define N 256
#define LOG_N 8

static inline float2 cmul(float2 a, float2 b) { return (float2)(a.x * b.x - a.y * b.y, a.x * b.y + a.y * b.x); }

static inline uint reverse_bits(uint v)
{
    uint r = 0;
    for (int b = 0; b < LOG_N; b++) r |= ((v >> b) & 1u) << (LOG_N - 1 - b);
    return r;
}

// A batch of radix-2 transforms, one per group, with one butterfly per work-item.
__kernel void fft_local(__global const float2 *signal, __global float2 *spectrum)
{
    __local float2 x[N];
    const uint t = get_local_id(0);
    signal += get_group_id(0) * N;
    spectrum += get_group_id(0) * N;
    x[reverse_bits(t)] = signal[t];
    x[reverse_bits(t + N / 2)] = signal[t + N / 2];

    for (uint span = 1; span < N; span <<= 1) {
        barrier(CLK_LOCAL_MEM_FENCE);
        uint k = t & (span - 1);
        uint i = ((t - k) << 1) + k;
        float angle = -M_PI_F * k / span;
        float2 u = x[i];
        float2 v = cmul(x[i + span], (float2)(cos(angle), sin(angle)));
        x[i] = u + v;
        x[i + span] = u - v;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    spectrum[t] = x[t];
    spectrum[t + N / 2] = x[t + N / 2];
}
