// Leaky ReLU, with a fixed grid that strides over the data.
__kernel void grid_stride(__global const float *in, __global float *out, float slope, unsigned int count) {
  for (unsigned int i = get_global_id(0); i < count; i += get_global_size(0)) {
    float v = in[i];
    out[i] = v > 0.0f ? v : slope * v;
  }
}
