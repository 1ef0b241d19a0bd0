__kernel void mandelbrot(__global int *out, int width, float left, float top, float step, int limit)
{
    int px = get_global_id(0);
    int py = get_global_id(1);
    float cr = left + px * step, ci = top + py * step;
    float x = 0, y = 0;
    int n = 0;
    while (n < limit && x * x + y * y <= 4.0f) {
        float t = x * x - y * y + cr;
        y = 2 * x * y + ci;
        x = t;
        n++;
    }
    out[py * width + px] = n;
}
