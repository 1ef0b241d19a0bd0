// y = A x, with A stored by rows: each work-item walks along its own row.
__kernel void matvec_rows(__global const float *A, __global const float *x, __global float *y,
                          uint rows, uint cols)
{
    uint r = get_global_id(0);
    if (r < rows) {
        __global const float *row = A + r * cols;
        float sum = 0;
        for (uint c = 0; c < cols; ++c)
            sum += row[c] * x[c];
        y[r] = sum;
    }
}
