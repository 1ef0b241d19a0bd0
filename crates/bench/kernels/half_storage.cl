// GELU on values that are stored as half and computed as float.
__kernel void half_storage(__global const half *in, __global half *out, int n)
{
    int i = get_global_id(0);
    if (i < n) {
        float x = vload_half(i, in);
        vstore_half(0.5f * x * (1.0f + tanh(0.7978845608f * (x + 0.044715f * x * x * x))), i, out);
    }
}
