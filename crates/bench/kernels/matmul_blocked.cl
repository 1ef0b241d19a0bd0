// A group of 8x8 makes a 32x32 tile of C, and each work-item keeps 4x4 of it in registers.
#define GROUP 8
#define WORK 4
#define TILE (GROUP * WORK)
#define DEPTH 16

__kernel __attribute__((reqd_work_group_size(GROUP, GROUP, 1)))
void matmul_blocked(const int M, const int N, const int K, const __global float* restrict A,
                    const __global float* restrict B, __global float* C) {
  __local float a_tile[DEPTH * TILE];
  __local float b_tile[DEPTH * TILE];
  const int tx = get_local_id(0), ty = get_local_id(1);
  const int tid = ty * GROUP + tx;
  const int col0 = get_group_id(0) * TILE, row0 = get_group_id(1) * TILE;

  float acc[WORK][WORK];
  for (int i = 0; i < WORK; ++i)
    for (int j = 0; j < WORK; ++j) acc[i][j] = 0.0f;

  for (int k0 = 0; k0 < K; k0 += DEPTH) {
    for (int e = tid; e < DEPTH * TILE; e += GROUP * GROUP) {
      a_tile[(e % DEPTH) * TILE + e / DEPTH] = A[(row0 + e / DEPTH) * K + k0 + e % DEPTH];
      b_tile[e] = B[(k0 + e / TILE) * N + col0 + e % TILE];
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int k = 0; k < DEPTH; ++k) {
      float b[WORK];
      #pragma unroll
      for (int j = 0; j < WORK; ++j) b[j] = b_tile[k * TILE + tx + j * GROUP];
      #pragma unroll
      for (int i = 0; i < WORK; ++i) {
        const float a = a_tile[k * TILE + ty + i * GROUP];
        #pragma unroll
        for (int j = 0; j < WORK; ++j) acc[i][j] = mad(a, b[j], acc[i][j]);
      }
    }
    barrier(CLK_LOCAL_MEM_FENCE);
  }

  for (int i = 0; i < WORK; ++i)
    for (int j = 0; j < WORK; ++j)
      C[(row0 + ty + i * GROUP) * N + col0 + tx + j * GROUP] = acc[i][j];
}
