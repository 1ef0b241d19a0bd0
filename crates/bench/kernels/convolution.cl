kernel void convolution(global const float *input, global float *output, constant float *filter,
                        int width, int height, int radius)
{
    const int2 pos = (int2)(get_global_id(0), get_global_id(1));
    if (pos.x >= width || pos.y >= height) return;

    float sum = 0.0f;
    int tap = 0;
    for (int dy = -radius; dy <= radius; dy++) {
        int y = clamp(pos.y + dy, 0, height - 1);
        for (int dx = -radius; dx <= radius; dx++) {
            int x = clamp(pos.x + dx, 0, width - 1);
            sum += input[y * width + x] * filter[tap++];
        }
    }
    output[pos.y * width + pos.x] = sum;
}
