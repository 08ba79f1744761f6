"""The guide's samples are code that the build compiles, and the mistakes that it warns of get short messages."""

import os
import re
import subprocess
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]

MISTAKES = """
#include <vector>
#include <yoke/stencil/stage.hpp>
using namespace yoke;
struct Blur { void operator()(Star<float, 1>, Out<float>) const {} };
struct NotConst { void operator()(float&) {} };
struct Owner { std::vector<float> weights; void operator()(float&) const {} };
struct Flat { void operator()(Index<3>, float&) const {} };
void mistakes(const Grid<2>& grid, const Field<float>& u, const Field<double>& wide) {
  (void)stage(grid.whole(), Blur{}, u);
  (void)stage(grid.whole(), Blur{}, wide, next(u));
  (void)stage(grid.whole(), NotConst{}, u);
  (void)stage(grid.whole(), Owner{}, u);
  (void)stage(grid.whole(), Flat{}, u);
  (void)sizeof(Star<float, 9>);
  (void)sizeof(Field<std::vector<int>>);
}
"""
MESSAGES = [
    "one argument for each parameter",
    "does not fit its argument, or their element types differ",
    "needs one `void operator()(...) const`",
    "a functor is copied to devices",
    "Index<N> must have the box's dimensions",
    "radius from 1 to 8",
    "elements must be trivially copyable",
]


def lines_of(code):
    return "".join(f"\n{line.strip()}" for line in code.splitlines() if line.strip()) + "\n"


class Guide(unittest.TestCase):
    def test_every_sample_is_from_a_compiled_file(self):
        files = [*ROOT.glob("examples/*/*.[ch]pp"), Path(__file__).with_name("samples.cpp")]
        sources = [lines_of(file.read_text()) for file in files]
        for page in ("stencils.md", "tutorial.md"):
            samples = re.findall(r"^```cpp\n(.*?)^```", (ROOT / "docs" / page).read_text(), re.MULTILINE | re.DOTALL)
            self.assertTrue(samples)
            for sample in samples:
                self.assertTrue(any(lines_of(sample) in source for source in sources), f"{page}:\n{sample}")

    def test_each_mistake_is_one_error_in_plain_words(self):
        command = [os.environ["CXX"], "-std=c++20", "-fsyntax-only", f"-I{ROOT}/include", "-x", "c++", "-"]
        output = subprocess.run(command, input=MISTAKES, capture_output=True, text=True, check=False).stderr
        errors = re.findall(r"error: .*", output)
        self.assertEqual([sum(message in error for error in errors) for message in MESSAGES], [1] * 7, output)
        self.assertEqual(len(errors), len(MESSAGES), output)
        self.assertLess(len(output.splitlines()), 12 * len(MESSAGES), output)
