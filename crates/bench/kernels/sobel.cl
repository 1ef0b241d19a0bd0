__kernel void sobel(__global const uchar* src, __global uchar* dst)
{
    size_t x = get_global_id(0), y = get_global_id(1);
    size_t w = get_global_size(0), h = get_global_size(1);
    size_t c = x + y * w;

    if (x == 0 || y == 0 || x == w - 1 || y == h - 1) {
        dst[c] = 0;
    } else {
        float nw = src[c - w - 1], n = src[c - w], ne = src[c - w + 1];
        float west = src[c - 1], east = src[c + 1];
        float sw = src[c + w - 1], s = src[c + w], se = src[c + w + 1];
        float gx = ne + 2 * east + se - nw - 2 * west - sw;
        float gy = sw + 2 * s + se - nw - 2 * n - ne;
        dst[c] = convert_uchar_sat(sqrt(gx * gx + gy * gy) * 0.25f);
    }
}
