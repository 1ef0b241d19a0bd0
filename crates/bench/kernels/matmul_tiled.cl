#define TS 16

__kernel void matmul_tiled(const int M, const int N, const int K,
                           const __global float* A, const __global float* B, __global float* C) {
    __local float As[TS][TS];
    __local float Bs[TS][TS];
    const int tx = get_local_id(0), ty = get_local_id(1);
    const int col = TS * get_group_id(0) + tx;
    const int row = TS * get_group_id(1) + ty;

    float acc = 0.0f;
    for (int t = 0; t < K; t += TS) {
        As[ty][tx] = A[row * K + t + tx];
        Bs[ty][tx] = B[(t + ty) * N + col];
        barrier(CLK_LOCAL_MEM_FENCE);
        for (int k = 0; k < TS; k++)
            acc += As[ty][k] * Bs[k][tx];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    C[row * N + col] = acc;
}
