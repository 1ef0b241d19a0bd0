// One group per row.
__kernel void softmax(__global const float *logits, __global float *probs, const int cols, __local float *buf) {
    const int tid = get_local_id(0);
    const int threads = get_local_size(0);
    __global const float *x = logits + (size_t)get_group_id(0) * cols;
    __global float *y = probs + (size_t)get_group_id(0) * cols;

    float top = -INFINITY;
    for (int c = tid; c < cols; c += threads) top = fmax(top, x[c]);
    buf[tid] = top;
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int s = threads / 2; s > 0; s /= 2) {
        if (tid < s) buf[tid] = fmax(buf[tid], buf[tid + s]);
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    top = buf[0];
    barrier(CLK_LOCAL_MEM_FENCE);

    float sum = 0.0f;
    for (int c = tid; c < cols; c += threads) {
        const float e = exp(x[c] - top);
        y[c] = e;
        sum += e;
    }
    buf[tid] = sum;
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int s = threads / 2; s > 0; s /= 2) {
        if (tid < s) buf[tid] += buf[tid + s];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    for (int c = tid; c < cols; c += threads) y[c] /= buf[0];
}
