#pragma OPENCL EXTENSION cl_khr_fp16 : enable

// Batch normalisation and ReLU of one channel per row, all in half.
__kernel void half_arithmetic(__global const half4* input, __global const half* scale, __global const half* bias,
                              __global half4* output, int width) {
  int x = get_global_id(0);
  int channel = get_global_id(1);
  half4 value = input[channel * width + x] * scale[channel] + bias[channel];
  output[channel * width + x] = max(value, (half4)(0.0h));
}
