typedef struct { float3 origin, direction; } Ray;

static bool hit_sphere(const Ray *ray, float4 sphere, float *t)
{
    float3 to_centre = sphere.xyz - ray->origin;
    float b = dot(to_centre, ray->direction);
    float disc = b * b - dot(to_centre, to_centre) + sphere.w * sphere.w;
    if (disc < 0.0f) return false;
    *t = b - sqrt(disc);
    return *t > 0.01f;
}

// Casts one ray per pixel, and one more towards the light from what it hits.
__kernel void ray_spheres(__global float *image, __constant float4 *spheres, const int count, const int size)
{
    const int id = get_global_id(0);
    const float2 uv = (float2)(id % size, id / size) / (float)size - 0.5f;
    Ray ray = { (float3)(0.0f), normalize((float3)(uv, 1.0f)) };

    int nearest = -1;
    float distance = INFINITY, t;
    for (int i = 0; i < count; i++) {
        if (hit_sphere(&ray, spheres[i], &t) && t < distance) {
            distance = t;
            nearest = i;
        }
    }
    if (nearest < 0) {
        image[id] = 0.0f;
        return;
    }

    Ray shadow = { ray.direction * distance, (float3)(0.0f, 0.6f, -0.8f) };
    float light = max(dot(normalize(shadow.origin - spheres[nearest].xyz), shadow.direction), 0.0f);
    for (int i = 0; i < count; i++) {
        if (i != nearest && hit_sphere(&shadow, spheres[i], &t)) {
            light = 0.0f;
            break;
        }
    }
    image[id] = 0.1f + light;
}
