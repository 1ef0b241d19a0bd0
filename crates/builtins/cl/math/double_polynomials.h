// Written by fit.py, which says how the coefficients are found. Do not edit.

// e^x = 1 + x P(x).
// Error 2^-57.9 on [-0.3467, 0.3467].
HELPER double exp_series(double x) {
    double square = x * x;
    double even = 0x1.ad9bc99fdbbcap-26;
    even = madd(even, square, 0x1.71df0f368e5e5p-19);
    even = madd(even, square, 0x1.a01a0136e73c9p-13);
    even = madd(even, square, 0x1.1111111124ad9p-7);
    even = madd(even, square, 0x1.555555555550bp-3);
    double odd = 0x1.28ad7589f66e5p-22;
    odd = madd(odd, square, 0x1.a01999f7ec019p-16);
    odd = madd(odd, square, 0x1.6c16c1843f334p-10);
    odd = madd(odd, square, 0x1.555555555078dp-5);
    double p = madd(madd(odd, x, even), x, 0x1.000000000000ap-1);
    p = madd(p, x, 0x1.000000p+0);
    return p;
}

// 2^x = 1 + x P(x).
// Error 2^-57.8 on [-0.5005, 0.5005].
HELPER double exp2_series(double x) {
    double square = x * x;
    double even = 0x1.e821db9d1848dp-32;
    even = madd(even, square, 0x1.b526000410797p-24);
    even = madd(even, square, 0x1.ffcbfc0002f8cp-17);
    even = madd(even, square, 0x1.5d87fe78b20cfp-10);
    even = madd(even, square, 0x1.c6b08d704a0ddp-5);
    double odd = 0x1.e612d57f846c7p-28;
    odd = madd(odd, square, 0x1.62bfcd214b4ebp-20);
    odd = madd(odd, square, 0x1.4309130c54000p-13);
    odd = madd(odd, square, 0x1.3b2ab6fba100bp-7);
    double p = madd(madd(odd, x, even), x, 0x1.ebfbdff82c59dp-3);
    p = madd(p, x, 0x1.62e42fefa39efp-1);
    return p;
}

// 10^x = 1 + x P(x).
// Error 2^-57.7 on [-0.1506, 0.1506].
HELPER double exp10_series(double x) {
    double square = x * x;
    double even = 0x1.f85dd9965add1p-13;
    even = madd(even, square, 0x1.489962225b7ddp-8);
    even = madd(even, square, 0x1.16e4df1a5d4d4p-4);
    even = madd(even, square, 0x1.1429ffd210eeap-1);
    even = madd(even, square, 0x1.0470591de2b7bp+1);
    double odd = 0x1.2f6c0b3214242p-10;
    odd = madd(odd, square, 0x1.4116664b21171p-6);
    odd = madd(odd, square, 0x1.a7ed709c9ca68p-3);
    odd = madd(odd, square, 0x1.2bd7609fd6658p+0);
    double p = madd(madd(odd, x, even), x, 0x1.53524c73cea6fp+1);
    p = madd(p, x, 0x1.26bb1bbb55516p+1);
    return p;
}

// e^x - 1 = x + x^2 P(x).
// Error 2^-55.6 on [-0.3467, 0.3467].
HELPER double expm1_series(double x) {
    double square = x * x;
    double even = 0x1.28a1941ba917bp-22;
    even = madd(even, square, 0x1.a019a7b26ae21p-16);
    even = madd(even, square, 0x1.6c16c17ed05b7p-10);
    even = madd(even, square, 0x1.5555555552257p-5);
    double odd = 0x1.ae96196f5d852p-26;
    odd = madd(odd, square, 0x1.71de684f97c7fp-19);
    odd = madd(odd, square, 0x1.a01a018638527p-13);
    odd = madd(odd, square, 0x1.11111111150acp-7);
    double p = madd(madd(odd, x, even), x, 0x1.555555555554ep-3);
    p = madd(p, x, 0x1.0000000000005p-1);
    return p;
}

// sinh r = r + r^3 P(r^2).
// Error 2^-61.7 on [0, 0.1202].
HELPER double sinh_series(double x) {
    double p = 0x1.af601b47d03e6p-26;
    p = madd(p, x, 0x1.71ddf79e6c39cp-19);
    p = madd(p, x, 0x1.a01a01b025017p-13);
    p = madd(p, x, 0x1.111111110f624p-7);
    p = madd(p, x, 0x1.5555555555559p-3);
    return p;
}

// cosh r = 1 + r^2 P(r^2).
// Error 2^-58.0 on [0, 0.1202].
HELPER double cosh_series(double x) {
    double p = 0x1.28af914b1fa34p-22;
    p = madd(p, x, 0x1.a0199775e83c5p-16);
    p = madd(p, x, 0x1.6c16c18546262p-10);
    p = madd(p, x, 0x1.555555555024bp-5);
    p = madd(p, x, 0x1.000000000000bp-1);
    return p;
}

// 2 atanh s = 2 s + s^3 P(s^2).
// Error 2^-55.9 on [0, 0.04].
HELPER double log_ratio_series(double x) {
    double p = 0x1.3ab85d57d7059p-3;
    p = madd(p, x, 0x1.38539bf254275p-3);
    p = madd(p, x, 0x1.7474d879c4d7bp-3);
    p = madd(p, x, 0x1.c71c01a7ef8e4p-3);
    p = madd(p, x, 0x1.249249b1b11d2p-2);
    p = madd(p, x, 0x1.99999998f1713p-2);
    p = madd(p, x, 0x1.5555555555773p-1);
    return p;
}

// 2 atanh s / ln 2 = (2 s + 2 s^3 / 3) / ln 2 + s^5 P(s^2).
// Error 2^-66.3 on [0, 0.02944].
HELPER double power_series(double x) {
    double p = 0x1.85e529eb496fdp-3;
    p = madd(p, x, 0x1.87b12f55ccf00p-3);
    p = madd(p, x, 0x1.c69f8756f9c23p-3);
    p = madd(p, x, 0x1.0c9a63e42013bp-2);
    p = madd(p, x, 0x1.484b1421713cfp-2);
    p = madd(p, x, 0x1.a61762a759be8p-2);
    p = madd(p, x, 0x1.2776c50ef9d23p-1);
    return p;
}

// (1 + x)^(-1/3) = P(x).
// Error 2^-17.4 on [-0.2929, 0.4142].
HELPER double inverse_cbrt_series(double x) {
    double p = -0x1.baa054647ab45p-4;
    p = madd(p, x, 0x1.488656455f4dfp-3);
    p = madd(p, x, -0x1.68123f6f5ffc9p-3);
    p = madd(p, x, 0x1.c5d8ee5e64cf1p-3);
    p = madd(p, x, -0x1.5542699fbeaf4p-2);
    p = madd(p, x, 0x1.000040e6d3752p+0);
    return p;
}

// sin r = r + r^3 P(r^2).
// Error 2^-61.4 on [0, 2.492].
HELPER double wide_sin_series(double x) {
    double p = 0x1.882050b0f3b96p-49;
    p = madd(p, x, -0x1.ae42e26ca108cp-41);
    p = madd(p, x, 0x1.6123cacf73303p-33);
    p = madd(p, x, -0x1.ae6454cca6177p-26);
    p = madd(p, x, 0x1.71de3a5292622p-19);
    p = madd(p, x, -0x1.a01a01a014bdbp-13);
    p = madd(p, x, 0x1.11111111110c7p-7);
    p = madd(p, x, -0x1.5555555555555p-3);
    return p;
}

// sin r = r + r^3 P(r^2).
// Error 2^-57.5 on [0, 0.6418].
HELPER double sin_series(double x) {
    double p = 0x1.5d6b1f272cec5p-33;
    p = madd(p, x, -0x1.ae5ddd5d06d55p-26);
    p = madd(p, x, 0x1.71de34ca28682p-19);
    p = madd(p, x, -0x1.a01a019b4b6f0p-13);
    p = madd(p, x, 0x1.111111110f25fp-7);
    p = madd(p, x, -0x1.5555555555545p-3);
    return p;
}

// cos r = 1 + r^2 P(r^2).
// Error 2^-53.4 on [0, 0.6418].
HELPER double cos_series(double x) {
    double p = 0x1.1b67e4259982ap-29;
    p = madd(p, x, -0x1.27decaa07f642p-22);
    p = madd(p, x, 0x1.a019f6e0fe2a7p-16);
    p = madd(p, x, -0x1.6c16c1629e2f2p-10);
    p = madd(p, x, 0x1.555555554d9dep-5);
    p = madd(p, x, -0x1.fffffffffff79p-2);
    return p;
}

// asin r = r + r^3 P(r^2).
// Error 2^-55.9 on [0, 0.25].
HELPER double asin_series(double x) {
    double square = x * x;
    double even = -0x1.09c28315f2a42p-6;
    even = madd(even, square, 0x1.abddf2d44904cp-8);
    even = madd(even, square, 0x1.c6fdfa86819bdp-7);
    even = madd(even, square, 0x1.6e89f462f12c1p-6);
    even = madd(even, square, 0x1.6db6db427c24bp-5);
    double odd = 0x1.0567a449e5c6fp-5;
    odd = madd(odd, square, 0x1.3fea4d2457f7dp-6);
    odd = madd(odd, square, 0x1.8ec165300a9c8p-7);
    odd = madd(odd, square, 0x1.1c6bdf215ede7p-6);
    odd = madd(odd, square, 0x1.f1c72c37ef94bp-6);
    double p = madd(madd(odd, x, even), x, 0x1.333333336e802p-4);
    p = madd(p, x, 0x1.5555555555390p-3);
    return p;
}

// atan r = r + r^3 P(r^2).
// Error 2^-55.0 on [0, 1].
HELPER double atan_series(double x) {
    double square = x * x;
    double even = -0x1.540079992a7c0p-16;
    even = madd(even, square, -0x1.313b5c2f6a43bp-10);
    even = madd(even, square, -0x1.2d01b1a9cc06cp-7);
    even = madd(even, square, -0x1.a72d3a36e10afp-6);
    even = madd(even, square, -0x1.4f46878c50455p-5);
    even = madd(even, square, -0x1.ad32f001f6e48p-5);
    even = madd(even, square, -0x1.11089e60deec5p-4);
    even = madd(even, square, -0x1.745d023641211p-4);
    even = madd(even, square, -0x1.2492491fa4298p-3);
    double odd = 0x1.d3da915bc15fdp-13;
    odd = madd(odd, square, 0x1.f9837a3291ac8p-9);
    odd = madd(odd, square, 0x1.1632f5e239feap-6);
    odd = madd(odd, square, 0x1.17184c5585d61p-5);
    odd = madd(odd, square, 0x1.7ee4942109c81p-5);
    odd = madd(odd, square, 0x1.e178252a49fa6p-5);
    odd = madd(odd, square, 0x1.3b12b31b825ebp-4);
    odd = madd(odd, square, 0x1.c71c709e783f5p-4);
    double p = madd(madd(odd, x, even), x, 0x1.99999999841dfp-3);
    p = madd(p, x, -0x1.555555555544dp-2);
    return p;
}

// erf x = 1 - e^(-x P(x)).
// Error 2^-52.1 on [0, 6].
HELPER double erf_series(double x) {
    double square = x * x;
    double even = 0x1.1801c80479fd6p-42;
    even = madd(even, square, -0x1.654a016adab0dp-35);
    even = madd(even, square, -0x1.365f371ee5b57p-27);
    even = madd(even, square, -0x1.4d73129bfec1fp-22);
    even = madd(even, square, -0x1.7e7203013a20ap-19);
    even = madd(even, square, 0x1.355b7ec8d5728p-19);
    even = madd(even, square, 0x1.0cca49303d898p-14);
    even = madd(even, square, -0x1.356bbe3a59ef1p-11);
    even = madd(even, square, -0x1.b6b744dd74761p-13);
    even = madd(even, square, 0x1.a4f4e2a15cfc3p-4);
    double odd = -0x1.6677ecdc5885fp-47;
    odd = madd(odd, square, -0x1.282f7fb03ef7fp-40);
    odd = madd(odd, square, 0x1.d8ecc0ff9dc3ep-31);
    odd = madd(odd, square, 0x1.0ce8a872d19cep-24);
    odd = madd(odd, square, 0x1.2d8e4dd0b98fep-20);
    odd = madd(odd, square, 0x1.11ac5b955900dp-18);
    odd = madd(odd, square, -0x1.e5de32f932de6p-16);
    odd = madd(odd, square, 0x1.b4e999d1c60d8p-16);
    odd = madd(odd, square, 0x1.bca7254f49a6ap-10);
    odd = madd(odd, square, -0x1.396685753ab78p-6);
    double p = madd(madd(odd, x, even), x, 0x1.45f306dc9cb7ep-1);
    p = madd(p, x, 0x1.20dd750429b6cp+0);
    return p;
}

// erfc a = e^(-a^2) (1 - t) (1 + t P(t - 1/2)), t = a / (a + 2).
// Error 2^-55.7 on [-0.5, 0.433].
HELPER double erfc_series(double x) {
    double square = x * x;
    double even = -0x1.22627e17b950ep-14;
    even = madd(even, square, -0x1.38fc917a4910dp-5);
    even = madd(even, square, 0x1.53a0c84db5ad9p-4);
    even = madd(even, square, -0x1.34cbcab97fa73p-4);
    even = madd(even, square, 0x1.5dc4ba4d1a6f0p-6);
    even = madd(even, square, 0x1.04bc6ed20caa5p-5);
    even = madd(even, square, -0x1.b59a28a6449bfp-5);
    even = madd(even, square, 0x1.67085a2e35becp-5);
    even = madd(even, square, -0x1.1a453d51c22f6p-6);
    even = madd(even, square, -0x1.fa81b349eaa5cp-7);
    even = madd(even, square, 0x1.9c7d895fd6769p-5);
    even = madd(even, square, -0x1.8227b33fe268ap-5);
    double odd = -0x1.a3535673dbefdp-5;
    odd = madd(odd, square, 0x1.253c63f73f983p-4);
    odd = madd(odd, square, -0x1.29a8822b4fb82p-6);
    odd = madd(odd, square, -0x1.609dc2ebfadfcp-5);
    odd = madd(odd, square, 0x1.c99ae6af465c3p-5);
    odd = madd(odd, square, -0x1.9d81f1a58a477p-6);
    odd = madd(odd, square, -0x1.224539eb56666p-6);
    odd = madd(odd, square, 0x1.aa6f3859e7e75p-5);
    odd = madd(odd, square, -0x1.385b8c9de29e2p-4);
    odd = madd(odd, square, 0x1.b4bfd6907f580p-4);
    odd = madd(odd, square, -0x1.93fdf28109250p-3);
    double p = madd(madd(odd, x, even), x, 0x1.2a3f2c40b0236p-1);
    p = madd(p, x, -0x1.f4f31c95a7114p-1);
    return p;
}

// lgamma(2 + x) = x P(x).
// Error 2^-56.2 on [-0.5, 0.5].
HELPER double lgamma_series(double x) {
    double square = x * x;
    double even = -0x1.36db0b1afab79p-21;
    even = madd(even, square, -0x1.09472219de7d7p-19);
    even = madd(even, square, -0x1.3d4525185a3f3p-17);
    even = madd(even, square, -0x1.78d964b569e24p-15);
    even = madd(even, square, -0x1.d3fd674757d3ep-13);
    even = madd(even, square, -0x1.38ac5c03d3c2ap-10);
    even = madd(even, square, -0x1.e404fc21cad7ep-8);
    even = madd(even, square, -0x1.13e001a55757cp-4);
    double odd = 0x1.3d476a731339fp-22;
    odd = madd(odd, square, 0x1.e4a890a8c5861p-21);
    odd = madd(odd, square, 0x1.26bdfd1dbef0ap-18);
    odd = madd(odd, square, 0x1.57ffef293791cp-16);
    odd = madd(odd, square, 0x1.a128133f5f5fcp-14);
    odd = madd(odd, square, 0x1.0b36aec1c578ep-11);
    odd = madd(odd, square, 0x1.7add6eaf3e5f6p-9);
    odd = madd(odd, square, 0x1.51322ac7d7c0fp-6);
    double p = madd(madd(odd, x, even), x, 0x1.4a34cc4a60fa6p-2);
    p = madd(p, x, 0x1.b0ee6072093cep-2);
    return p;
}

// lgamma a = (a - 1/2) ln a - a + ln(2 pi) / 2 + P(a^-2) / a.
// Error 2^-62.6 on [0, 0.01].
HELPER double stirling_series(double x) {
    double p = -0x1.c4383e916e58cp-10;
    p = madd(p, x, 0x1.b8156601ad301p-11);
    p = madd(p, x, -0x1.38119d6e94cd0p-11);
    p = madd(p, x, 0x1.a01a00367e87cp-11);
    p = madd(p, x, -0x1.6c16c16bf9b8ap-9);
    p = madd(p, x, 0x1.5555555555554p-4);
    return p;
}

// 1 / (2 pi): the whole part, then the fraction, 64 bits at a time.
static __constant ulong TURNS_PER_RADIAN[] = {
    0x0000000000000000, 0x28be60db9391054a, 0x7f09d5f47d4d3770, 0x36d8a5664f10e410,
    0x7f9458eaf7aef158, 0x6dc91b8e909374b8, 0x01924bba82746487, 0x3f877ac72c4a69cf,
    0xba208d7d4baed121, 0x3a671c09ad17df90, 0x4e64758e60d4ce7d, 0x272117e2ef7e4a0e,
    0xc7fe25fff7816603, 0xfbcbc462d6829b47, 0xdb4d9fb3c9f2c26d, 0xd3d18fd9a797fa8b,
    0x5d49eeb1faf97c5e, 0xcf41ce7de294a4ba, 0x9afed7ec47e35742, 0x1580cc11bf1edaea,
};
