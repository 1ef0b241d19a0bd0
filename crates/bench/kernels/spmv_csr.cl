__kernel void spmv_csr(const int rows, __global const int * restrict row_start, __global const int * restrict columns,
                       __global const float * restrict values, __global const float * restrict x,
                       __global float * restrict y)
{
    int row = get_global_id(0);
    if (row < rows) {
        float sum = 0.0f;
        for (int j = row_start[row]; j < row_start[row + 1]; j++)
            sum += values[j] * x[columns[j]];
        y[row] = sum;
    }
}
