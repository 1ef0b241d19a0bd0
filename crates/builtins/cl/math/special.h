// The error function and the gamma function.
#pragma once
#include "power.h"

// One formula serves all arguments: the exponent is smooth, and the further out, the less it counts.
OVERLOAD real erf(real x) {
    real a = at_most(ABS(x), BY_TYPE(4, 6));
    return COPYSIGN(scaled_expm1(-a * erf_series(a), 0), x);
}

OVERLOAD real erfc(real x) {
    real a = at_most(ABS(x), BY_TYPE(10.4f, 27.5));
    real inverse = 1 / (a + 2), t = a * inverse, square = a * a;
    real factor = (inverse + inverse) * madd(erfc_series(t - 0.5f), t, 1);
    // The exponential would magnify the square's rounding, so the factor undoes it.
    real result = times_exp(madd(residual(-a, a, square), factor, factor), -square);
    return x < 0 ? 2 - result : result;
}

#if IS_FLOAT
OVERLOAD real tgamma(real x) { return (real)tgamma((double)x); }
OVERLOAD real lgamma(real x) { return (real)lgamma((double)x); }
#else
// Stirling's series takes over here.
#define STIRLING_START 10

// gamma(x) is e^log_base times `product` if x is at least 3/2, and over it otherwise.
typedef struct {
    real log_base, product;
    bool divides;
} Recurrence;

// Steps by ones from `x` to [3/2, 5/2]. Each factor is exact.
HELPER Recurrence step_to_two(real x) {
    real n = ROUND_EVEN(x), r = x - n;
    bool divides = n < 2;
    real product = divides ? x : 1;
    for (real k = divides ? n + 1 : 2, end = divides ? 2 : n; k < end; k++) product *= r + k;
    return (Recurrence){r * lgamma_series(r), product, divides};
}

HELPER real stirling_remainder(real a) {
    real inverse = 1 / a;
    return inverse * stirling_series(inverse * inverse);
}

// factor gamma(a)^sign, for a `sign` of 1 or -1. Scaling comes last, so nothing overflows early.
HELPER real times_gamma_power(real factor, real a, real sign) {
    const real log2_root_two_pi = 0x1.536439a4c6efcp+0;
    Sum log = precise_log2(factorise(a, ROOT_HALF));
    real b = a - 0.5, power = b * log.high, decay = a * LOG2_E;
    Sum sum = ordered_sum(power, -decay);
    real low = madd(b, log.low, residual(b, log.high, -power) + sum.low);
    low -= madd(a, LOG2_E_LOW, residual(a, LOG2_E, -decay));
    low = madd(stirling_remainder(a), LOG2_E, low);
    real n = ROUND_EVEN(sum.high + log2_root_two_pi);
    real r = (sum.high - n + log2_root_two_pi) + low;
    r = exp2_near_zero(sign * r / 2);
    return scale_by_rounded(factor * r * r, madd(sign, n, DOUBLE_BIAS_ROUNDER));
}

OVERLOAD real tgamma(real x) {
    real a = ABS(x), result;
    if (a < STIRLING_START) {
        Recurrence steps = step_to_two(x);
        real base = times_exp(1, steps.log_base);
        result = steps.divides ? base / steps.product : base * steps.product;
    } else {
        // Euler's reflection: gamma(-a) is pi / (a sinpi(-a) gamma(a)).
        a = at_most(a, 200);
        real factor = 1;
        if (x < 0) factor = PI / (a * sinpi(x));
        result = times_gamma_power(factor, a, x < 0 ? -1 : 1);
    }
    return (x <= -1) & (TRUNC(x) == x) ? REAL_NAN : result;
}

OVERLOAD real lgamma(real x) {
    const real log_root_two_pi = 0x1.d67f1c864beb5p-1;
    real a = ABS(x);
    if (a < STIRLING_START) {
        Recurrence steps = step_to_two(x);
        real log_product = log(ABS(steps.product));
        return steps.log_base + (steps.divides ? -log_product : log_product) + 0;
    }
    real result = madd(a - 0.5, log(a) - 1, stirling_remainder(a) + (log_root_two_pi - 0.5));
    if (x < 0) result = TRUNC(x) == x ? REAL_INFINITY : -log(ABS(a * sinpi(x)) / PI) - result;
    return result;
}
#endif

OVERLOAD real lgamma_r(real x, __private int *sign) {
    real below = FLOOR(x);
    bool is_pole = (x <= 0) & (below == x), is_negative = (x < 0) & (FLOOR(below / 2) * 2 != below);
    *sign = is_pole ? 0 : is_negative ? -1 : 1;
    return lgamma(x);
}

UNARY(erf)
UNARY(erfc)
UNARY(tgamma)
UNARY(lgamma)
VECTORS_VP(real, lgamma_r, real, int)
