// Written by fit.py, which says how the coefficients are found. Do not edit.

// e^x = 1 + x P(x).
// Error 2^-23.4 on [-0.3467, 0.3467].
HELPER float exp_series(float x) {
    float p = 0x1.0f9de6p-7f;
    p = madd(p, x, 0x1.573ab4p-5f);
    p = madd(p, x, 0x1.555a86p-3f);
    p = madd(p, x, 0x1.fffdc4p-2f);
    p = madd(p, x, 0x1.fffff6p-1f);
    return p;
}

// 2^x = 1 + x P(x).
// Error 2^-23.3 on [-0.5005, 0.5005].
HELPER float exp2_series(float x) {
    float p = 0x1.5bdb80p-10f;
    p = madd(p, x, 0x1.3ce984p-7f);
    p = madd(p, x, 0x1.c6b6d8p-5f);
    p = madd(p, x, 0x1.ebf9c0p-3f);
    p = madd(p, x, 0x1.62e42ap-1f);
    return p;
}

// 10^x = 1 + x P(x).
// Error 2^-28.5 on [-0.1506, 0.1506].
HELPER float exp10_series(float x) {
    float p = 0x1.a63d2ap-3f;
    p = madd(p, x, 0x1.156a36p-1f);
    p = madd(p, x, 0x1.2bd9fep+0f);
    p = madd(p, x, 0x1.046f9cp+1f);
    p = madd(p, x, 0x1.53524ap+1f);
    p = madd(p, x, 0x1.26bb1cp+1f);
    return p;
}

// e^x - 1 = x + x^2 P(x).
// Error 2^-26.1 on [-0.3467, 0.3467].
HELPER float expm1_series(float x) {
    float p = 0x1.6b9c6ep-10f;
    p = madd(p, x, 0x1.122544p-7f);
    p = madd(p, x, 0x1.5556f2p-5f);
    p = madd(p, x, 0x1.5554b4p-3f);
    p = madd(p, x, 0x1.fffffep-2f);
    return p;
}

// sinh r = r + r^3 P(r^2).
// Error 2^-26.2 on [0, 0.1202].
HELPER float sinh_series(float x) {
    float p = 0x1.1227a0p-7f;
    p = madd(p, x, 0x1.5554b0p-3f);
    return p;
}

// cosh r = 1 + r^2 P(r^2).
// Error 2^-33.3 on [0, 0.1202].
HELPER float cosh_series(float x) {
    float p = 0x1.6d4f3cp-10f;
    p = madd(p, x, 0x1.5554e6p-5f);
    p = madd(p, x, 0x1.000000p-1f);
    return p;
}

// log(1 + x) = x + x^2 P(x).
// Error 2^-25.0 on [-0.2929, 0.4142].
HELPER float log_series(float x) {
    float p = 0x1.6634a4p-4f;
    p = madd(p, x, -0x1.251e7cp-3f);
    p = madd(p, x, 0x1.317d4ep-3f);
    p = madd(p, x, -0x1.535944p-3f);
    p = madd(p, x, 0x1.98d32ep-3f);
    p = madd(p, x, -0x1.0004b2p-2f);
    p = madd(p, x, 0x1.5556f2p-2f);
    p = madd(p, x, -0x1.fffffap-2f);
    return p;
}

// log(1 + x) = x + x^2 P(x).
// Error 2^-27.6 on [-0.25, 0.5].
HELPER float log1p_series(float x) {
    float square = x * x;
    float even = -0x1.71a4a6p-5f;
    even = madd(even, square, -0x1.0d95fap-3f);
    even = madd(even, square, -0x1.54ee16p-3f);
    even = madd(even, square, -0x1.000048p-2f);
    float odd = 0x1.acd394p-4f;
    odd = madd(odd, square, 0x1.28823ep-3f);
    odd = madd(odd, square, 0x1.996992p-3f);
    float p = madd(madd(odd, x, even), x, 0x1.5555a4p-2f);
    p = madd(p, x, -0x1.000000p-1f);
    return p;
}

// 2 atanh s / ln 2 = 2 s / ln 2 + s^3 P(s^2).
// Error 2^-30.2 on [0, 0.02944].
HELPER float power_series(float x) {
    float p = 0x1.b93e0cp-2f;
    p = madd(p, x, 0x1.274ca2p-1f);
    p = madd(p, x, 0x1.ec70d2p-1f);
    return p;
}

// (1 + x)^(-1/3) = P(x).
// Error 2^-17.4 on [-0.2929, 0.4142].
HELPER float inverse_cbrt_series(float x) {
    float p = -0x1.ba5834p-4f;
    p = madd(p, x, 0x1.487686p-3f);
    p = madd(p, x, -0x1.681840p-3f);
    p = madd(p, x, 0x1.c5dad4p-3f);
    p = madd(p, x, -0x1.554240p-2f);
    p = madd(p, x, 0x1.000040p+0f);
    return p;
}

// sin r = r + r^3 P(r^2).
// Error 2^-27.1 on [0, 2.492].
HELPER float wide_sin_series(float x) {
    float p = 0x1.5da82cp-19f;
    p = madd(p, x, -0x1.9f6f22p-13f);
    p = madd(p, x, 0x1.110ed4p-7f);
    p = madd(p, x, -0x1.55554cp-3f);
    return p;
}

// sin r = r + r^3 P(r^2).
// Error 2^-27.7 on [0, 0.6418].
HELPER float sin_series(float x) {
    float p = -0x1.990d74p-13f;
    p = madd(p, x, 0x1.1106aap-7f);
    p = madd(p, x, -0x1.555544p-3f);
    return p;
}

// cos r = 1 + r^2 P(r^2).
// Error 2^-32.6 on [0, 0.6418].
HELPER float cos_series(float x) {
    float p = 0x1.99911ep-16f;
    p = madd(p, x, -0x1.6c0af4p-10f);
    p = madd(p, x, 0x1.555548p-5f);
    p = madd(p, x, -0x1.000000p-1f);
    return p;
}

// asin r = r + r^3 P(r^2).
// Error 2^-27.6 on [0, 0.25].
HELPER float asin_series(float x) {
    float p = 0x1.595c2cp-5f;
    p = madd(p, x, 0x1.8c3e7ap-6f);
    p = madd(p, x, 0x1.747bb6p-5f);
    p = madd(p, x, 0x1.330204p-4f);
    p = madd(p, x, 0x1.5555c8p-3f);
    return p;
}

// atan r = r + r^3 P(r^2).
// Error 2^-25.8 on [0, 1].
HELPER float atan_series(float x) {
    float p = 0x1.7e89b0p-9f;
    p = madd(p, x, -0x1.0c0ac8p-6f);
    p = madd(p, x, 0x1.61e550p-5f);
    p = madd(p, x, -0x1.354d76p-4f);
    p = madd(p, x, 0x1.b4dd68p-4f);
    p = madd(p, x, -0x1.230a76p-3f);
    p = madd(p, x, 0x1.9978eap-3f);
    p = madd(p, x, -0x1.5554dcp-2f);
    return p;
}

// erf x = 1 - e^(-x P(x)).
// Error 2^-24.2 on [0, 4].
HELPER float erf_series(float x) {
    float p = 0x1.2a3da2p-15f;
    p = madd(p, x, -0x1.6bedacp-12f);
    p = madd(p, x, 0x1.32195ap-10f);
    p = madd(p, x, 0x1.3f3db0p-12f);
    p = madd(p, x, -0x1.3d7ed0p-6f);
    p = madd(p, x, 0x1.a5301ap-4f);
    p = madd(p, x, 0x1.45f26cp-1f);
    p = madd(p, x, 0x1.20dd76p+0f);
    return p;
}

// erfc a = e^(-a^2) (1 - t) (1 + t P(t - 1/2)), t = a / (a + 2).
// Error 2^-25.2 on [-0.5, 0.34].
HELPER float erfc_series(float x) {
    float square = x * x;
    float even = -0x1.74c134p-7f;
    even = madd(even, square, -0x1.03379cp-6f);
    even = madd(even, square, 0x1.9cd6f6p-5f);
    even = madd(even, square, -0x1.822c62p-5f);
    float odd = -0x1.f7a516p-5f;
    odd = madd(odd, square, 0x1.aeb490p-4f);
    odd = madd(odd, square, -0x1.93e250p-3f);
    float p = madd(madd(odd, x, even), x, 0x1.2a3f1ep-1f);
    p = madd(p, x, -0x1.f4f31cp-1f);
    return p;
}

// 2^x = 1 + x P(x).
// Error 2^-18.4 on [-0.5, 0.5].
HELPER float native_exp2_series(float x) {
    float p = 0x1.39fd42p-7f;
    p = madd(p, x, 0x1.c9fbc6p-5f);
    p = madd(p, x, 0x1.ec038cp-3f);
    p = madd(p, x, 0x1.62e12ep-1f);
    return p;
}

// log2(1 + x) = x P(x).
// Error 2^-17.0 on [-0.2929, 0.4142].
HELPER float native_log2_series(float x) {
    float p = -0x1.a609ccp-3f;
    p = madd(p, x, 0x1.45c80cp-2f);
    p = madd(p, x, -0x1.774dd8p-2f);
    p = madd(p, x, 0x1.eb5550p-2f);
    p = madd(p, x, -0x1.7141dcp-1f);
    p = madd(p, x, 0x1.7154e4p+0f);
    return p;
}

// sin(pi r) = r P(r^2).
// Error 2^-20.0 on [0, 0.25].
HELPER float native_sinpi_series(float x) {
    float p = -0x1.1dcfdep-1f;
    p = madd(p, x, 0x1.4592dep+1f);
    p = madd(p, x, -0x1.4ab612p+2f);
    p = madd(p, x, 0x1.921f9cp+1f);
    return p;
}
