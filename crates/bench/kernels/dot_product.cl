#define WG 128

// A fixed grid sums its share, and each group then adds up its work-items' sums.
kernel void dot_product(global const float* a, global const float* b, global float* sums, ulong n) {
  local float cache[WG];
  const size_t t = get_local_id(0);
  float mine = 0.f;
  for (size_t i = get_global_id(0); i < n; i += get_global_size(0)) mine += a[i] * b[i];
  cache[t] = mine;
  for (int half_size = WG / 2; half_size != 0; half_size /= 2) {
    barrier(CLK_LOCAL_MEM_FENCE);
    if (t < half_size) cache[t] += cache[t + half_size];
  }
  if (t == 0) sums[get_group_id(0)] = cache[0];
}
