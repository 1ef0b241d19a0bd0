// Marches rays through a distance estimate of the Mandelbulb, with soft shadows and occlusion.

#define SAMPLES 2  // per side of a pixel
#define BOUND 1.2f // the radius of a sphere that holds the fractal

float2 square(float2 z) { return (float2)(z.x * z.x - z.y * z.y, 2.0f * z.x * z.y); }

float2 eighth_power(float2 z) { return square(square(square(z))); }

// How far p is from the surface, at least. `orbit` gets the nearest that p's orbit comes to the
// planes and to the origin, which colours the surface.
float estimate(float3 p, float4 *orbit)
{
    float3 z = p;
    float r2 = dot(z, z), slope = 1.0f;
    *orbit = (float4)(fabs(z), r2);
    for (int i = 0; i < 5 && r2 < 16.0f; i++) {
        slope = 8.0f * r2 * r2 * r2 * sqrt(r2) * slope + 1.0f;
        // Raising to the eighth power multiplies both spherical angles by eight.
        float flat = sqrt(z.x * z.x + z.z * z.z) + 1e-12f;
        float2 polar = eighth_power((float2)(z.y, flat));
        float2 around = eighth_power(z.zx / flat);
        z = p + (float3)(polar.y * around.y, polar.x, polar.y * around.x);
        r2 = dot(z, z);
        *orbit = fmin(*orbit, (float4)(fabs(z), r2));
    }
    return 0.25f * log(r2) * sqrt(r2) / slope;
}

float distance_to(float3 p)
{
    float4 unused;
    return estimate(p, &unused);
}

float3 normal_at(float3 p, float step)
{
    float3 sum = 0.0f;
    for (int i = 0; i < 4; i++) {
        float3 corner = (float3)(i == 0 || i == 3, i >= 2, i & 1) * 2.0f - 1.0f;
        sum += corner * distance_to(p + step * corner);
    }
    return normalize(sum);
}

// 1 in full light, and less the nearer the way to the light passes the surface.
float sunlight(float3 p, float3 sun)
{
    float light = 1.0f;
    for (float t = 0.01f; t < 1.2f && light > 0.01f;) {
        float d = distance_to(p + t * sun);
        light = fmin(light, 20.0f * d / t);
        t += clamp(d, 0.012f, 0.2f);
    }
    return clamp(light, 0.0f, 1.0f);
}

float3 shade(float3 p, float3 ray, float4 orbit, float pixel)
{
    const float3 sun = normalize((float3)(-0.55f, 0.7f, 0.5f));
    const float3 moss = (float3)(0.03f, 0.16f, 0.07f), leaf = (float3)(0.36f, 0.46f, 0.05f);
    const float3 rust = (float3)(0.62f, 0.06f, 0.03f);
    float3 albedo = mix(moss, leaf, smoothstep(0.0f, 0.55f, orbit.y));
    albedo = mix(albedo, rust, smoothstep(0.62f, 0.92f, orbit.w));

    float3 n = normal_at(p, pixel);
    float open = smoothstep(0.25f, 0.95f, orbit.w) * clamp(0.3f + 30.0f * distance_to(p + 0.04f * n), 0.0f, 1.0f);
    float direct = fmax(dot(n, sun), 0.0f);
    if (direct > 0.0f)
        direct *= sunlight(p + 2.0f * pixel * n, sun);
    float grazing = pown(clamp(1.0f + dot(n, ray), 0.0f, 1.0f), 3);
    float glint = pown(fmax(dot(n, normalize(sun - ray)), 0.0f), 32);

    float3 light = direct * (float3)(3.4f, 2.7f, 1.8f) + open * (0.6f + 0.4f * n.y) * (float3)(0.55f, 0.8f, 1.0f);
    return albedo * light + 0.7f * direct * glint + open * grazing * (float3)(0.10f, 0.30f, 0.38f);
}

float3 trace(float3 eye, float3 ray, float2 uv, float pixel_angle)
{
    float glow = exp(-1.6f * length(uv - (float2)(-0.1f, 0.15f)));
    float3 sky = (float3)(0.002f, 0.005f, 0.009f) + glow * glow * (float3)(0.10f, 0.32f, 0.36f);

    float middle = -dot(eye, ray);
    float half_chord = middle * middle - dot(eye, eye) + BOUND * BOUND;
    if (half_chord < 0.0f)
        return sky;
    half_chord = sqrt(half_chord);

    float4 orbit;
    float t = middle - half_chord;
    for (int step = 0; step < 128; step++) {
        float d = estimate(eye + t * ray, &orbit);
        if (d < pixel_angle * t)
            break;
        t += d;
        if (t > middle + half_chord)
            return sky;
    }
    return shade(eye + t * ray, ray, orbit, pixel_angle * t);
}

__kernel void render(__global uchar *image)
{
    const int x = get_global_id(0), y = get_global_id(1);
    const float2 size = (float2)(get_global_size(0), get_global_size(1));
    const float focus = 1.25f;
    const float3 eye = (float3)(1.05f, 1.55f, 2.5f);
    const float3 ahead = normalize((float3)(0.0f, 0.04f, 0.0f) - eye);
    const float3 right = normalize(cross(ahead, (float3)(0.0f, 1.0f, 0.0f)));
    const float3 up = cross(right, ahead);

    float3 sum = 0.0f;
    for (int s = 0; s < SAMPLES * SAMPLES; s++) {
        float2 within = ((float2)(s % SAMPLES, s / SAMPLES) + 0.5f) / SAMPLES;
        float2 uv = ((float2)(x, y) + within - 0.5f * size) / size.y * (float2)(1.0f, -1.0f);
        float3 ray = normalize(uv.x * right + uv.y * up + focus * ahead);
        float3 colour = trace(eye, ray, uv, 0.3f / (focus * size.y));
        sum += colour / (1.0f + 0.5f * colour);
    }
    float3 encoded = powr(sum / (SAMPLES * SAMPLES), 1.0f / 2.2f);
    vstore3(convert_uchar3_sat_rte(255.0f * encoded), y * get_global_size(0) + x, image);
}
