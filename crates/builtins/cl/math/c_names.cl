// The math functions under the names of the C library, which Clang's `__builtin_` forms call. Those
// that start with `__` each give one result of an LLVM intrinsic.
#include "../overloads.h"

// `suffix` is empty for `double`, whose C name is the built-in's own. So the symbol is a label.
#define DEFINE(R, name, suffix, parameters, result)          \
    R c_##name##suffix parameters __asm__(#name #suffix); \
    R c_##name##suffix parameters { return result; }

#define EACH_UNARY(M, ...)                                                                    \
    M(acos, __VA_ARGS__) M(acosh, __VA_ARGS__) M(asin, __VA_ARGS__) M(asinh, __VA_ARGS__)     \
    M(atan, __VA_ARGS__) M(atanh, __VA_ARGS__) M(cbrt, __VA_ARGS__) M(cos, __VA_ARGS__)       \
    M(cosh, __VA_ARGS__) M(erf, __VA_ARGS__) M(erfc, __VA_ARGS__) M(exp, __VA_ARGS__)         \
    M(exp10, __VA_ARGS__) M(exp2, __VA_ARGS__) M(expm1, __VA_ARGS__) M(lgamma, __VA_ARGS__)   \
    M(log, __VA_ARGS__) M(log10, __VA_ARGS__) M(log1p, __VA_ARGS__) M(log2, __VA_ARGS__)      \
    M(logb, __VA_ARGS__) M(round, __VA_ARGS__) M(sin, __VA_ARGS__) M(sinh, __VA_ARGS__)       \
    M(tan, __VA_ARGS__) M(tanh, __VA_ARGS__) M(tgamma, __VA_ARGS__)
#define EACH_BINARY(M, ...)                                                                   \
    M(atan2, __VA_ARGS__) M(fdim, __VA_ARGS__) M(fmod, __VA_ARGS__) M(hypot, __VA_ARGS__)     \
    M(nextafter, __VA_ARGS__) M(pow, __VA_ARGS__) M(remainder, __VA_ARGS__)
#define UNARY(name, T, suffix) DEFINE(T, name, suffix, (T x), name(x))
#define BINARY(name, T, suffix) DEFINE(T, name, suffix, (T x, T y), name(x, y))

#define FUNCTIONS(T, suffix)                                                           \
    EACH_UNARY(UNARY, T, suffix)                                                       \
    EACH_BINARY(BINARY, T, suffix)                                                     \
    DEFINE(T, fma, suffix, (T x, T y, T z), fma(x, y, z))                              \
    DEFINE(T, ldexp, suffix, (T x, int n), ldexp(x, n))                                \
    DEFINE(T, scalbn, suffix, (T x, int n), ldexp(x, n))                               \
    DEFINE(T, scalbln, suffix, (T x, long n), ldexp(x, convert_int_sat(n)))            \
    DEFINE(int, ilogb, suffix, (T x), ilogb(x))                                        \
    DEFINE(long, lrint, suffix, (T x), rint(x))                                        \
    DEFINE(long, llrint, suffix, (T x), rint(x))                                       \
    DEFINE(long, lround, suffix, (T x), round(x))                                      \
    DEFINE(long, llround, suffix, (T x), round(x))                                     \
    DEFINE(T, frexp, suffix, (T x, int *n), frexp(x, n))                               \
    DEFINE(T, modf, suffix, (T x, T *whole), modf(x, whole))                           \
    DEFINE(T, remquo, suffix, (T x, T y, int *n), remquo(x, y, n))                     \
    DEFINE(void, sincos, suffix, (T x, T *s, T *c), (void)(*s = sincos(x, c)))         \
    DEFINE(T, __powi, suffix, (T x, int n), pown(x, n))                                \
    DEFINE(T, __whole, suffix, (T x), trunc(x))                                        \
    DEFINE(T, __fraction, suffix, (T x), ({ T whole; modf(x, &whole); }))              \
    DEFINE(T, __mantissa, suffix, (T x), ({ int n; frexp(x, &n); }))                   \
    DEFINE(long, __exponent, suffix, (T x), ({ int n; frexp(x, &n), n; }))
FUNCTIONS(float, f)
FUNCTIONS(double, )
