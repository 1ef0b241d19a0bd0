// A 3x3 median: the window goes into a private array, which an insertion sort puts in order.
__kernel void median_filter(__global const uchar *in, __global uchar *out, const int w, const int h) {
    const int x = get_global_id(0);
    const int y = get_global_id(1);
    uchar window[9];
    int n = 0;
    for (int j = -1; j <= 1; j++)
        for (int i = -1; i <= 1; i++)
            window[n++] = in[min(max(y + j, 0), h - 1) * w + min(max(x + i, 0), w - 1)];

    for (int i = 1; i < 9; i++) {
        uchar value = window[i];
        int j = i - 1;
        while (j >= 0 && window[j] > value) {
            window[j + 1] = window[j];
            j--;
        }
        window[j + 1] = value;
    }
    out[y * w + x] = window[4];
}
