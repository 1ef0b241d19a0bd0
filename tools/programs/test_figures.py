"""The arithmetic, on times that are small enough to follow by hand."""

import unittest

from programs import report
from programs.figures import Kernel, Measured, Row, rate, read_kernels, round_seconds, slow_kernels


def measured(cold: float, **kernels: float) -> Measured:
    return Measured(cold, 1, {name: Kernel(each, 1, "8 / any") for name, each in kernels.items()})


ROWS: dict[str, Row] = {
    "video": {
        "own": measured(2, blur=0.795, edge=0.2, tiny=0.005),
        "first": measured(1, blur=15.899, edge=0.1, tiny=0.001),
        "second": measured(9, blur=7.85, edge=0.15),
    },
    "solver": {"own": measured(1, step=2), "first": "it crashed", "second": measured(8, other=1)},
    "broken": {"own": "it hung", "first": measured(1, step=1), "second": measured(1, step=1)},
    "alone": {"own": measured(1, step=1), "first": "it hung", "second": "it hung"},
}


class Figures(unittest.TestCase):
    def test_a_round_is_the_median_of_all_but_the_first(self) -> None:
        self.assertEqual(round_seconds([90, 90, 1, 2, 50, 50, 2, 3]), 5)
        self.assertEqual(round_seconds([2] * 7), 3.5)

    def test_launches_are_read_by_either_clock_without_those_that_set_up(self) -> None:
        lines = ["fill 9 9 8 any", *["step 1 2 8,8 4,1", "step 3 8 64,8 any"] * 4]
        self.assertEqual(read_kernels(lines, "wall"), {"step": Kernel(4, 2, "64,8 / any")})
        self.assertEqual(read_kernels(lines, "cpu")["step"].seconds, 10)

    def test_a_rate_counts_only_the_named_kernels(self) -> None:
        self.assertEqual(rate(measured(1, m0_a=1, m0_b=3, m1_a=9).kernels, "m0_", 8), 2)

    def test_each_figure_has_its_own_better_peer(self) -> None:
        found = report.as_json(ROWS, None)
        self.assertEqual(found["cold"]["ratios"], {"video": 0.5, "solver": 8})
        self.assertAlmostEqual(found["steady"]["ratios"]["video"], 8)
        for figure, worst in [("steady", "solver"), ("cold", "video")]:
            self.assertAlmostEqual(found[figure]["geometric_mean"], 2)
            self.assertEqual(found[figure]["worst"], worst)

    def test_a_slow_kernel_has_a_share_and_a_faster_namesake(self) -> None:
        found = [(each.kernel, each.peer, each.ratio) for each in slow_kernels(ROWS)]
        self.assertEqual(found, [("edge", "first", 0.5)])

    def test_the_tables_show_ratios_and_failures(self) -> None:
        lines = report.markdown(ROWS, ["own", "first", "second"], None).splitlines()
        self.assertIn("| solver | 2000 | none | 1000 | 0.50x |", lines)
        self.assertIn("| geometric mean of 2 |  |  |  | 2.00x |", lines)
        self.assertIn("| video: `edge` | 20% | 200 | 8 / any | first | 0.50x |", lines)
        self.assertIn("- broken on own: it hung", lines)
