__kernel void modular_power(__global const uint *bases, __global uint *results, uint exponent, uint modulus)
{
    int i = get_global_id(0);
    ulong base = bases[i] % modulus;
    ulong result = 1;
    for (uint e = exponent; e; e >>= 1) {
        if (e & 1)
            result = result * base % modulus;
        base = base * base % modulus;
    }
    results[i] = (uint)result;
}
