#pragma OPENCL EXTENSION cl_khr_fp64 : enable

typedef struct { double lat; double lon; } Place;

// The distance in kilometres from each place to one, along a great circle.
__kernel void haversine_double(__global const Place *places, __global double *km, const int n,
                               const double lat, const double lon)
{
    const int id = get_global_id(0);
    if (id >= n) return;
    const Place p = places[id];
    const double a = pow(sin(radians(p.lat - lat) / 2), 2)
                   + cos(radians(lat)) * cos(radians(p.lat)) * pow(sin(radians(p.lon - lon) / 2), 2);
    km[id] = 2 * 6371.0 * atan2(sqrt(a), sqrt(1 - a));
}
