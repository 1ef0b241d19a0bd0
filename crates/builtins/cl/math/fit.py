#!/usr/bin/env python3
"""Derives every polynomial of the math library, and writes the `*_polynomials.h` files.

Each polynomial is the weighted minimax fit that Remez's exchange finds on a Chebyshev grid. Its
coefficients are rounded one at a time, lowest first, and the rest are fitted again each time, so
that they make up for the rounding. Needs mpmath. Run it after changing `FITS`.
"""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from typing import Any

import mpmath as mp  # type: ignore[import-untyped,import-not-found,unused-ignore]

mp.mp.prec = 320
Function = Callable[[Any], Any]
PRECISION = {"float": 24, "double": 53}
GRID_POINTS = 400
# A longer polynomial is split into even and odd terms, which halves its chain of dependencies.
LONGEST_CHAIN = 7


@dataclass
class Fit:
    """`name(x)` is close to `target(x)`. `weight` turns its error into the caller's."""

    name: str
    meaning: str
    low: Any
    high: Any
    terms: dict[str, int]
    target: Function
    weight: Function


def of_root(function: Function) -> Function:
    """The function of z = r^2 that `function` is of r."""
    return lambda z: function(mp.sqrt(z))


def tail(function: Function, head: Function, power: int) -> tuple[Function, Function]:
    """Target and weight for `function(r) = head(r) + r^power P`, with a relative error."""
    return lambda r: (function(r) - head(r)) / r**power, lambda r: abs(r**power / function(r))


def squared_tail(function: Function, head: Function, power: int) -> tuple[Function, Function]:
    """As `tail`, for a polynomial in r^2."""
    target, weight = tail(function, head, power)
    return of_root(target), of_root(weight)


def zero(_: Any) -> Any:
    return 0


def one(_: Any) -> Any:
    return 1


def same(r: Any) -> Any:
    return r


def exp2(r: Any) -> Any:
    return mp.power(2, r)


def log_ratio(s: Any) -> Any:
    return 2 * mp.atanh(s)


def erf_exponent(a: Any) -> Any:
    return -mp.log(mp.erfc(a)) / a


def erf_weight(a: Any) -> Any:
    return a * mp.erfc(a) / mp.erf(a)


def scaled_erfc(t: Any) -> Any:
    a = 2 * t / (1 - t)
    return mp.erfc(a) * mp.exp(a * a) / (1 - t)


def centred_tail(function: Function) -> tuple[Function, Function]:
    """Target and weight for `function(t) = 1 + t P(t - 1/2)`."""
    target, weight = tail(function, one, 1)
    return lambda x: target(x + 0.5), lambda x: weight(x + 0.5)


def stirling_remainder(w: Any) -> Any:
    a = 1 / w
    return mp.loggamma(a) - (a - 0.5) * mp.log(a) + a - mp.log(2 * mp.pi) / 2


def terms(single: int = 0, double: int = 0) -> dict[str, int]:
    return {kind: count for kind, count in (("float", single), ("double", double)) if count}


HALF_LN2 = mp.mpf("0.3467")
ROOT2 = mp.sqrt(2)
RATIO = (ROOT2 - 1) / (ROOT2 + 1)
QUARTER_PI = mp.pi / 4 * mp.mpf("1.02")

# fmt: off
FITS = [
    Fit("exp_series", "e^x = 1 + x P(x)", -HALF_LN2, HALF_LN2, terms(5, 11),
        *tail(mp.exp, one, 1)),
    Fit("exp2_series", "2^x = 1 + x P(x)", -0.5005, 0.5005, terms(5, 11), *tail(exp2, one, 1)),
    Fit("exp10_series", "10^x = 1 + x P(x)", -0.1506, 0.1506, terms(6, 11),
        *tail(lambda r: mp.power(10, r), one, 1)),
    Fit("expm1_series", "e^x - 1 = x + x^2 P(x)", -HALF_LN2, HALF_LN2, terms(5, 10),
        *tail(mp.expm1, same, 2)),
    Fit("sinh_series", "sinh r = r + r^3 P(r^2)", 0, HALF_LN2**2, terms(2, 5),
        *squared_tail(mp.sinh, same, 3)),
    Fit("cosh_series", "cosh r = 1 + r^2 P(r^2)", 0, HALF_LN2**2, terms(3, 5),
        *squared_tail(mp.cosh, one, 2)),
    Fit("log_series", "log(1 + x) = x + x^2 P(x)", 1 / ROOT2 - 1, ROOT2 - 1, terms(single=8),
        *tail(mp.log1p, same, 2)),
    Fit("log1p_series", "log(1 + x) = x + x^2 P(x)", -0.25, 0.5, terms(single=9),
        *tail(mp.log1p, same, 2)),
    Fit("log_ratio_series", "2 atanh s = 2 s + s^3 P(s^2)", 0, 0.04, terms(double=7),
        *squared_tail(log_ratio, lambda s: 2 * s, 3)),
    Fit("power_series", "2 atanh s / ln 2 = 2 s / ln 2 + s^3 P(s^2)", 0, RATIO**2, terms(single=3),
        *squared_tail(lambda s: log_ratio(s) / mp.ln2, lambda s: 2 * s / mp.ln2, 3)),
    Fit("power_series", "2 atanh s / ln 2 = (2 s + 2 s^3 / 3) / ln 2 + s^5 P(s^2)", 0, RATIO**2,
        terms(double=7),
        *squared_tail(lambda s: log_ratio(s) / mp.ln2, lambda s: 2 * (s + s**3 / 3) / mp.ln2, 5)),
    Fit("inverse_cbrt_series", "(1 + x)^(-1/3) = P(x)", 1 / ROOT2 - 1, ROOT2 - 1, terms(6, 6),
        *tail(lambda f: 1 / mp.cbrt(1 + f), zero, 0)),
    Fit("wide_sin_series", "sin r = r + r^3 P(r^2)", 0, (mp.pi / 2 * 1.005) ** 2, terms(4, 8),
        *squared_tail(mp.sin, same, 3)),
    Fit("sin_series", "sin r = r + r^3 P(r^2)", 0, QUARTER_PI**2, terms(3, 6),
        *squared_tail(mp.sin, same, 3)),
    Fit("cos_series", "cos r = 1 + r^2 P(r^2)", 0, QUARTER_PI**2, terms(4, 6),
        *squared_tail(mp.cos, one, 2)),
    Fit("asin_series", "asin r = r + r^3 P(r^2)", 0, 0.25, terms(5, 12),
        *squared_tail(mp.asin, same, 3)),
    Fit("atan_series", "atan r = r + r^3 P(r^2)", 0, 1, terms(8, 19),
        *squared_tail(mp.atan, same, 3)),
    Fit("erf_series", "erf x = 1 - e^(-x P(x))", 0, 4, terms(single=8), erf_exponent, erf_weight),
    Fit("erf_series", "erf x = 1 - e^(-x P(x))", 0, 6, terms(double=22), erf_exponent, erf_weight),
    Fit("erfc_series", "erfc a = e^(-a^2) (1 - t) (1 + t P(t - 1/2)), t = a / (a + 2)", -0.5, 0.34,
        terms(single=9), *centred_tail(scaled_erfc)),
    Fit("erfc_series", "erfc a = e^(-a^2) (1 - t) (1 + t P(t - 1/2)), t = a / (a + 2)", -0.5, 0.433,
        terms(double=25), *centred_tail(scaled_erfc)),
    Fit("lgamma_series", "lgamma(2 + x) = x P(x)", -0.5, 0.5, terms(double=18),
        *tail(lambda r: mp.loggamma(2 + r), zero, 1)),
    Fit("stirling_series", "lgamma a = (a - 1/2) ln a - a + ln(2 pi) / 2 + P(a^-2) / a", 0, 0.01,
        terms(double=6), of_root(lambda w: stirling_remainder(w) / w), mp.sqrt),
    Fit("native_exp2_series", "2^x = 1 + x P(x)", -0.5, 0.5, terms(single=4), *tail(exp2, one, 1)),
    Fit("native_log2_series", "log2(1 + x) = x P(x)", 1 / ROOT2 - 1, ROOT2 - 1, terms(single=6),
        *tail(lambda f: mp.log1p(f) / mp.ln2, zero, 1)),
    Fit("native_sinpi_series", "sin(pi r) = r P(r^2)", 0, 0.25, terms(single=4),
        *squared_tail(mp.sinpi, zero, 1)),
]
# fmt: on


def least_squares(xs: list[Any], ys: list[Any], weights: list[Any], count: int) -> list[Any]:
    powers = [weight**2 for weight in weights]
    moments, right = [], []
    for _ in range(2 * count - 1):
        moments.append(mp.fsum(powers))
        right.append(mp.fdot(powers, ys))
        powers = [power * x for power, x in zip(powers, xs, strict=True)]
    return list(mp.lu_solve([moments[i : i + count] for i in range(count)], right[:count]))


def remez(xs: list[Any], ys: list[Any], weights: list[Any], count: int) -> list[Any]:
    """The best `count` coefficients, lowest first."""
    coefficients, level = least_squares(xs, ys, weights, count), 0
    for _ in range(30):
        errors = [
            (mp.polyval(coefficients[::-1], x) - y) * weight
            for x, y, weight in zip(xs, ys, weights, strict=True)
        ]
        sizes = [abs(error) for error in errors]
        if max(sizes) < abs(level) * 1.02:
            break
        signs = [error > 0 for error in errors]
        runs = groupby(range(len(xs)), key=signs.__getitem__)
        nodes = [max(run, key=sizes.__getitem__) for _, run in runs]
        while len(nodes) > count + 1:
            # Dropping an end or two neighbours keeps the signs alternating.
            least = min(range(len(nodes)), key=[sizes[node] for node in nodes].__getitem__)
            if 0 < least < len(nodes) - 1 and len(nodes) > count + 2:
                least -= sizes[nodes[least - 1]] < sizes[nodes[least + 1]]
                del nodes[least : least + 2]
            else:
                nodes.pop(0 if sizes[nodes[0]] < sizes[nodes[-1]] else -1)
        rows = [
            [xs[node] ** k for k in range(count)] + [(-1) ** i / weights[node]]
            for i, node in enumerate(nodes)
        ]
        *coefficients, level = mp.lu_solve(rows, [ys[node] for node in nodes])
    return coefficients


def derive(fit: Fit, kind: str) -> tuple[list[float], Any]:
    """Rounded coefficients, and their largest weighted error."""
    middle, radius = (mp.mpf(fit.high) + fit.low) / 2, (mp.mpf(fit.high) - fit.low) / 2
    xs = [middle - radius * mp.cospi(mp.mpf(i + 0.5) / GRID_POINTS) for i in range(GRID_POINTS)]
    ys = [fit.target(x) for x in xs]
    weights = [fit.weight(x) for x in xs]
    rounded = []
    for count in range(fit.terms[kind], 0, -1):
        coefficients = remez(xs, ys, weights, count)
        lowest = float(mp.fadd(coefficients[0], 0, prec=PRECISION[kind]))
        rounded.append(lowest)
        ys = [(y - lowest) / x for x, y in zip(xs, ys, strict=True)]
        weights = [weight * abs(x) for x, weight in zip(xs, weights, strict=True)]
    return rounded, max(abs(y) * weight for y, weight in zip(ys, weights, strict=True))


def horner(kind: str, name: str, variable: str, coefficients: list[str]) -> list[str]:
    highest, *rest = reversed(coefficients)
    steps = [f"{name} = madd({name}, {variable}, {coefficient});" for coefficient in rest]
    return [f"{kind} {name} = {highest};", *steps]


def definition(fit: Fit, kind: str) -> str:
    coefficients, error = derive(fit, kind)
    literals = [c.hex().replace("0000000p", "p") + "f" * (kind == "float") for c in coefficients]
    if len(literals) <= LONGEST_CHAIN + 1:
        body = horner(kind, "p", "x", literals)
    else:
        # The two lowest terms stay in Horner's order, which rounds least.
        body = [
            f"{kind} square = x * x;",
            *horner(kind, "even", "square", literals[2::2]),
            *horner(kind, "odd", "square", literals[3::2]),
            f"{kind} p = madd(madd(odd, x, even), x, {literals[1]});",
            f"p = madd(p, x, {literals[0]});",
        ]
    interval = f"[{float(fit.low):.4g}, {float(fit.high):.4g}]"
    return (
        f"\n// {fit.meaning}.\n// Error 2^{float(mp.log(error, 2)):.1f} on {interval}.\n"
        f"HELPER {kind} {fit.name}({kind} x) {{\n"
        + "".join(f"    {line}\n" for line in body)
        + "    return p;\n}\n"
    )


def turns_per_radian() -> str:
    """The bits of 1 / (2 pi) that reducing the largest double needs."""
    count = 20
    with mp.workprec(64 * count + 64):
        bits = int(mp.ldexp(1 / (2 * mp.pi), 64 * (count - 1)))
    words = [f"0x{bits >> 64 * i & (1 << 64) - 1:016x}," for i in reversed(range(count))]
    rows = "".join(f"    {' '.join(words[i : i + 4])}\n" for i in range(0, count, 4))
    return (
        "\n// 1 / (2 pi): the whole part, then the fraction, 64 bits at a time.\n"
        f"static __constant ulong TURNS_PER_RADIAN[] = {{\n{rows}}};\n"
    )


def main() -> None:
    for kind in PRECISION:
        text = "// Written by fit.py, which says how the coefficients are found. Do not edit.\n"
        text += "".join(definition(fit, kind) for fit in FITS if kind in fit.terms)
        if kind == "double":
            text += turns_per_radian()
        Path(__file__).with_name(f"{kind}_polynomials.h").write_text(text)


if __name__ == "__main__":
    main()
