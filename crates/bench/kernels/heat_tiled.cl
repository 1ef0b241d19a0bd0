#define TILE 16

// One step of heat flow on a chip. A group loads its tile and a halo into local memory.
__kernel void heat_tiled(__global const float *temp, __global const float *power, __global float *result,
                         int cols, int rows, float rate, float ambient)
{
    __local float t[TILE + 2][TILE + 2];
    int tx = get_local_id(0), ty = get_local_id(1);
    int col = get_group_id(0) * TILE + tx;
    int row = get_group_id(1) * TILE + ty;
    int index = row * cols + col;

    t[ty + 1][tx + 1] = temp[index];
    if (tx == 0)        t[ty + 1][0]        = col > 0        ? temp[index - 1]    : temp[index];
    if (tx == TILE - 1) t[ty + 1][TILE + 1] = col < cols - 1 ? temp[index + 1]    : temp[index];
    if (ty == 0)        t[0][tx + 1]        = row > 0        ? temp[index - cols] : temp[index];
    if (ty == TILE - 1) t[TILE + 1][tx + 1] = row < rows - 1 ? temp[index + cols] : temp[index];
    barrier(CLK_LOCAL_MEM_FENCE);

    float c = t[ty + 1][tx + 1];
    float flow = t[ty][tx + 1] + t[ty + 2][tx + 1] + t[ty + 1][tx] + t[ty + 1][tx + 2] - 4.0f * c;
    result[index] = c + rate * (power[index] + flow + 0.01f * (ambient - c));
}
