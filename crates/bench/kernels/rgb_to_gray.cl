__kernel void rgb_to_gray(__global const uchar *rgb, __global uchar *gray, int width, int height)
{
    int x = get_global_id(0);
    int y = get_global_id(1);
    if (x >= width || y >= height)
        return;

    int p = y * width + x;
    uchar r = rgb[3 * p];
    uchar g = rgb[3 * p + 1];
    uchar b = rgb[3 * p + 2];
    gray[p] = (uchar)((77 * r + 150 * g + 29 * b + 128) >> 8);
}
