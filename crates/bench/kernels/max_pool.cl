// 2x2 max pooling of a stack of planes, with one flat index as neural-network libraries have it.
__kernel void max_pool(const int total, __global const float* src, const int src_w, const int src_h,
                       const int dst_w, const int dst_h, __global float* dst) {
  const int index = get_global_id(0);
  if (index >= total) return;
  const int px = index % dst_w;
  const int py = (index / dst_w) % dst_h;
  const int plane = index / dst_w / dst_h;
  __global const float* base = src + plane * src_w * src_h;
  float best = -FLT_MAX;
  for (int y = 2 * py; y < min(2 * py + 2, src_h); ++y) {
    for (int x = 2 * px; x < min(2 * px + 2, src_w); ++x) {
      best = fmax(best, base[y * src_w + x]);
    }
  }
  dst[index] = best;
}
