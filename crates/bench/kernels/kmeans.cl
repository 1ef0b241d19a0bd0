// Gives each point its nearest centre. The points are stored feature by feature.
__kernel void kmeans(__global float *features, __global float *centres, __global int *membership,
                     int points, int clusters, int dims)
{
    unsigned int p = get_global_id(0);
    if (p < points) {
        int nearest = 0;
        float least = FLT_MAX;
        for (int c = 0; c < clusters; c++) {
            float dist = 0;
            for (int d = 0; d < dims; d++) {
                float diff = features[d * points + p] - centres[c * dims + d];
                dist += diff * diff;
            }
            if (dist < least) {
                least = dist;
                nearest = c;
            }
        }
        membership[p] = nearest;
    }
}
