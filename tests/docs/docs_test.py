"""The docs' samples are code that the build compiles, and the mistakes that they warn of get short messages."""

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
struct Far { void operator()(Star<float, 9>) const {} };
void mistakes(const Grid<2>& grid, const Field<float>& u, const Field<double>& wide) {
  (void)stage(grid.whole(), Blur{}, u);
  (void)stage(grid.whole(), Blur{}, wide, next(u));
  (void)stage(grid.whole(), NotConst{}, u);
  (void)stage(grid.whole(), Owner{}, u);
  (void)stage(grid.whole(), Flat{}, u);
  (void)stage(grid.whole(), Far{}, u);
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

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
HERE = Path(__file__).parent


def squeezed(code):
    return "".join(code.split())


def is_quoted(sample, source):
    """A sample leaves out what surrounds its paragraphs, such as the function that holds its statements."""
    return all(squeezed(paragraph) in squeezed(source) for paragraph in sample.split("\n\n"))


def included_by(header, seen):
    if header not in seen:
        seen.add(header)
        for each in re.findall(r"#include <(yoke/.+)>", (ROOT / "include" / header).read_text()):
            included_by(each, seen)
    return seen


class Docs(unittest.TestCase):
    def test_every_sample_is_from_a_compiled_file(self):
        files = [HERE / name for name in re.findall(r"\b\w+\.cpp", (HERE / "CMakeLists.txt").read_text())]
        files += [
            *ROOT.glob("examples/*/*.[ch]pp"),
            ROOT / "tests/simulations/samples.cpp",
            ROOT / "scripts/obstacles.py",
        ]
        sources = [file.read_text() for file in files]
        run_by_pytest = [page.read_text() for page in ROOT.glob("docs/python*.md")]
        for page in PAGES:
            for language, sample in re.findall(r"^ *```(.*)\n((?s:.*?))^ *```", page.read_text(), re.MULTILINE):
                with self.subTest(page=page.name, sample=sample):
                    self.assertIn(
                        language, ("cpp", "cmake", "csv", "json", "python", "sh", "text"), "name the block's language"
                    )
                    if language in ("cpp", "python"):
                        places = sources + run_by_pytest if language == "python" else sources
                        self.assertTrue(any(is_quoted(sample, each) for each in places), "add it to tests/docs")

    def test_the_umbrella_has_every_header_that_is_promised(self):
        public = {
            path.relative_to(ROOT / "include").as_posix()
            for path in ROOT.glob("include/**/*.hpp")
            if "detail" not in path.relative_to(ROOT).parts
        }
        left_out = {"yoke/mpi.hpp", "yoke/diagnose/chart.hpp", "yoke/diagnose/collective_trial.hpp"}
        self.assertEqual(public - included_by("yoke/yoke.hpp", set()), left_out)

    def test_each_mistake_is_one_error_in_plain_words(self):
        command = [os.environ["CXX"], "-std=c++20", "-fsyntax-only", f"-I{ROOT}/include", "-x", "c++", "-"]
        output = subprocess.run(command, input=MISTAKES, capture_output=True, text=True, check=False).stderr
        errors = re.findall(r"error: .*", output)
        self.assertEqual([sum(message in error for error in errors) for message in MESSAGES], [1] * 7, output)
        self.assertEqual(len(errors), len(MESSAGES), output)
        self.assertLess(len(output.splitlines()), 12 * len(MESSAGES), output)
