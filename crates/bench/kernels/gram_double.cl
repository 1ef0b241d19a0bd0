#pragma OPENCL EXTENSION cl_khr_fp64 : enable

// The lower triangle of alpha * A * A^T. The rest is zero.
__kernel void gram_double(__global const double *a, __global double *c, double alpha, int n, int m)
{
    int j = get_global_id(0);
    int i = get_global_id(1);
    if (i >= n || j >= n)
        return;

    double s = 0.0;
    if (j <= i) {
        for (int k = 0; k < m; k++)
            s += a[i * m + k] * a[j * m + k];
    }
    c[i * n + j] = alpha * s;
}
