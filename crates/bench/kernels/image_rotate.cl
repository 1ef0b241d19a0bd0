kernel void image_rotate(read_only image2d_t source, write_only image2d_t target, float sine, float cosine) {
  const sampler_t bilinear = CLK_NORMALIZED_COORDS_FALSE | CLK_ADDRESS_CLAMP | CLK_FILTER_LINEAR;
  const int x = get_global_id(0), y = get_global_id(1);
  const float2 centre = convert_float2(get_image_dim(source)) * 0.5f;
  const float2 d = (float2)(x, y) - centre;
  const float2 from = centre + (float2)(d.x * cosine - d.y * sine, d.x * sine + d.y * cosine);
  write_imagef(target, (int2)(x, y), read_imagef(source, bilinear, from));
}
