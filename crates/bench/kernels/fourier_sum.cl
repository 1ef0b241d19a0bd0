typedef struct {
  float kx, ky, kz;
  float weight;
} Sample;

// A non-uniform Fourier transform, as in MRI reconstruction.
__kernel void fourier_sum(int samples, __constant Sample* k, __global const float* x, __global const float* y,
                          __global const float* z, __global float* re, __global float* im) {
  int v = get_group_id(0) * get_local_size(0) + get_local_id(0);
  float px = x[v], py = y[v], pz = z[v];
  float sum_re = 0.0f, sum_im = 0.0f;
  for (int s = 0; s < samples; s++) {
    float phase = 6.2831853f * (k[s].kx * px + k[s].ky * py + k[s].kz * pz);
    sum_re += k[s].weight * cos(phase);
    sum_im += k[s].weight * sin(phase);
  }
  re[v] = sum_re;
  im[v] = sum_im;
}
