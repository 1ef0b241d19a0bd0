// Dynamic programming down a grid. A group owns a strip of columns, and steps row by row.
__kernel void cheapest_path(__global const int* cost, __global int* best, int cols, int rows,
                            __local int* previous)
{
	int tx = get_local_id(0);
	int last = get_local_size(0) - 1;
	int col = get_global_id(0);
	int left = (tx > 0) ? tx - 1 : tx;
	int right = (tx < last) ? tx + 1 : tx;

	int total = cost[col];
	for (int row = 1; row < rows; row++) {
		previous[tx] = total;
		barrier(CLK_LOCAL_MEM_FENCE);
		total = min(min(previous[left], previous[right]), total) + cost[row * cols + col];
		barrier(CLK_LOCAL_MEM_FENCE);
	}
	best[col] = total;
}
