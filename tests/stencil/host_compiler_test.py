"""What the compiler makes of users' code: a functor and arguments that do not fit, and a loop to unroll."""

import os
import subprocess
import unittest

PROGRAM = """
#include <yoke/stencil/stage.hpp>
using namespace yoke;
struct Functor { void operator()(Index<2> at, %s) const {} };
Action make(Grid<2> grid, Field<float> u, Field<double> v) { return stage(grid.whole(), Functor{}, %s); }
"""

LOOP = """
#include <yoke/core/function.hpp>
void visit(int offset);
void window() {
  YOKE_UNROLL
  for (int k = 0; k < 125; ++k) visit(k);
}
"""


def compiled(source, *options):
    command = [os.environ["CXX"], "-std=c++20", *options, "-I", os.environ["YOKE_INCLUDE"], "-x", "c++", "-"]
    return subprocess.run(command, input=source, capture_output=True, text=True)


class Unrolling(unittest.TestCase):
    def test_a_loop_over_a_whole_window_of_radius_two_is_unrolled(self):
        self.assertGreaterEqual(compiled(LOOP, "-O2", "-S", "-o", "-").stdout.count("visit"), 125)


class CompileErrors(unittest.TestCase):
    def errors(self, parameters, arguments):
        said = compiled(PROGRAM % (parameters, arguments), "-fsyntax-only").stderr
        self.assertEqual(said.count("error:"), 1, said)
        return said

    def test_a_mismatch_names_the_position_and_both_types(self):
        said = self.errors("float u, Out<float> out", "u, v")
        self.assertRegex(said, r"argument_fits_parameter.*\b2\b.*Out<float>.*Field<double>")

    def test_a_fraction_is_no_integer(self):
        self.assertRegex(self.errors("float& u, int count", "u, 0.5"), r"argument_fits_parameter.*\b2\b.*int.*double")

    def test_an_axis_that_the_box_lacks(self):
        self.assertIn("an Along needs an axis of the box", self.errors("Along<float, 2, 0, 1> u", "u"))
