// Alpha blending of two RGBA layers.
__kernel void blend_float4(__global const float4* top, __global const float4* bottom, __global float4* result)
{
	uint id = get_global_id(0);
	float4 t = top[id];
	float4 b = bottom[id];
	float4 c = mix(b, t, t.w);
	c.w = t.w + b.w * (1.0f - t.w);
	result[id] = clamp(c, 0.0f, 1.0f);
}
