#define LIMBS 8

typedef struct { uint limb[LIMBS]; } u256;

// The product modulo 2^256 - 189.
u256 multiply(u256 a, u256 b) {
  uint wide[2 * LIMBS] = {0};
  for (int i = 0; i < LIMBS; i++) {
    uint carry = 0;
    for (int j = 0; j < LIMBS; j++) {
      ulong t = (ulong)a.limb[i] * b.limb[j] + wide[i + j] + carry;
      wide[i + j] = (uint)t;
      carry = t >> 32;
    }
    wide[i + LIMBS] = carry;
  }
  u256 r;
  ulong carry = 0;
  for (int i = 0; i < LIMBS; i++) {
    carry += (ulong)wide[i + LIMBS] * 189 + wide[i];
    r.limb[i] = (uint)carry;
    carry >>= 32;
  }
  carry *= 189;
  for (int i = 0; i < LIMBS; i++) {
    carry += r.limb[i];
    r.limb[i] = (uint)carry;
    carry >>= 32;
  }
  return r;
}

__kernel void big_multiply(__global const u256 *bases, __global u256 *powers, uint rounds) {
  const uint gid = get_global_id(0);
  const u256 base = bases[gid];
  u256 x = base;
  for (uint r = 0; r < rounds; r++) x = multiply(x, base);
  powers[gid] = x;
}
