__kernel void histogram_global(__global const float* values, volatile __global int* counts,
                               float low, float high, int bins, int n) {
  int i = get_global_id(0);
  if (i >= n) return;
  int bin = (int)((values[i] - low) / (high - low) * bins);
  if (bin >= 0 && bin < bins) atomic_add(counts + bin, 1);
}
