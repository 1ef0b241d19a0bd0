// The cumulative normal distribution, by formula 26.2.17 of Abramowitz and Stegun.
float normal_cdf(float x)
{
    float t = 1.0f / (1.0f + 0.2316419f * fabs(x));
    float series = t * (0.31938153f + t * (-0.356563782f + t * (1.781477937f + t * (-1.821255978f + t * 1.330274429f))));
    float tail = 0.39894228f * exp(-0.5f * x * x) * series;
    if (x > 0)
        return 1.0f - tail;
    return tail;
}

__kernel void black_scholes(__global float *call, __global float *put, __global const float *spot,
                            __global const float *strike, __global const float *years, float rate, float sigma)
{
    size_t i = get_global_id(0);
    float S = spot[i], K = strike[i], T = years[i];
    float spread = sigma * sqrt(T);
    float d1 = (log(S / K) + (rate + 0.5f * sigma * sigma) * T) / spread;
    float n1 = normal_cdf(d1), n2 = normal_cdf(d1 - spread);
    float discounted = K * exp(-rate * T);
    call[i] = S * n1 - discounted * n2;
    put[i] = discounted * (1.0f - n2) - S * (1.0f - n1);
}
