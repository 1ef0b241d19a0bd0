//! sequential forces
//! sequential feedback
//! buffer uint in[512] = random 3
//! buffer float out[4]
//! run forces(in, out) global 4 local 1
//! expect out = reference
//! run feedback(in, out) global 4 local 1
//! expect out = reference
#pragma OPENCL FP_CONTRACT OFF
typedef struct { float x, y, z, charge, force; } Atom;

// Each work-item is a group, and works through a tile of its own.
static float pairs(global const uint *in, local Atom *tile, bool moves) {
    in += 128 * get_group_id(0);
    for (int j = 0; j < 33; j++)
        tile[j] = (Atom){in[j] & 15, in[j + 32] & 15, in[j + 64] & 15, in[j] >> 30, 0};
    float total = 0;
    for (int i = 0; i < 32; i++) {
        const Atom own = tile[i];
        for (int j = 0; j < 32; j++) {
            const float x = tile[j].x - own.x, y = tile[j].y - own.y, z = tile[j].z - own.z;
            const float square = x * x + y * y + z * z, product = tile[j].charge * own.charge;
            if (square > 0 && square < 90) {
                const float force = product * (90 - square) * 0.01f + fabs(x - y) * (square + z) * 0.003f;
                total += force;
                tile[j].force -= force;
                if (moves) tile[j + 1].x = floor(force);
            }
        }
    }
    return total + tile[7].force;
}

kernel void forces(global const uint *in, global float *out) {
    local Atom tile[33];
    out[get_global_id(0)] = pairs(in, tile, false);
}

// Each pass changes what the next one reads.
kernel void feedback(global const uint *in, global float *out) {
    local Atom tile[33];
    out[get_global_id(0)] = pairs(in, tile, true);
}
