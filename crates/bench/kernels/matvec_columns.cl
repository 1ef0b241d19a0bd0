typedef float real;

// y = A x, with A stored by columns. The sum is kept in global memory.
__kernel void matvec_columns(__global real *A, __global real *x, __global real *y, int rows, int cols)
{
	int i = get_global_id(0);

	if (i < rows)
	{
		int j;
		y[i] = 0;
		for (j = 0; j < cols; j++)
		{
			y[i] += A[j * rows + i] * x[j];
		}
	}
}
