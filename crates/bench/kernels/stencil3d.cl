#define AT(i, j, k) ((i) + nx * ((j) + ny * (k)))

// Seven points. Each work-item marches up one column and keeps three of them in registers.
__kernel void stencil3d(float c0, float c1, __global const float *u, __global float *next, int nx, int ny, int nz)
{
    const int i = get_global_id(0) + 1;
    const int j = get_global_id(1) + 1;
    if (i < nx - 1 && j < ny - 1) {
        float below = u[AT(i, j, 0)];
        float here = u[AT(i, j, 1)];
        for (int k = 1; k < nz - 1; k++) {
            float above = u[AT(i, j, k + 1)];
            float around = u[AT(i - 1, j, k)] + u[AT(i + 1, j, k)] + u[AT(i, j - 1, k)] + u[AT(i, j + 1, k)];
            next[AT(i, j, k)] = c1 * (around + below + above) + c0 * here;
            below = here;
            here = above;
        }
    }
}
