"""The docs' samples are compiled or run, the references are whole, and the mistakes warned of get short messages."""

import os
import re
import runpy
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
LANGUAGES = ("cmake", "cpp", "csv", "json", "python", "sh", "text")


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
        files += [*ROOT.glob("examples/*/*.[ch]pp"), ROOT / "tests/simulations/samples.cpp"]
        sources = [file.read_text() for file in files]
        run_by_pytest = [ROOT / "README.md", ROOT / "docs/tutorial.md", *ROOT.glob("docs/python*.md")]
        for page in PAGES:
            for language, sample in re.findall(r"^ *```(.*)\n((?s:.*?))^ *```", page.read_text(), re.MULTILINE):
                with self.subTest(page=page.name, sample=sample):
                    self.assertIn(language, LANGUAGES, "name the block's language")
                    if language == "cpp":
                        self.assertTrue(any(is_quoted(sample, each) for each in sources), "add it to tests/docs")
                    if language == "python":
                        self.assertIn(page, run_by_pytest, "run it in python_samples_test.py")

    def test_the_tutorial_quotes_the_script_that_make_runs(self):
        first = re.search(r"```python\n(.*?)```", (ROOT / "docs/tutorial.md").read_text(), re.DOTALL)[1]
        self.assertTrue(is_quoted(first, (ROOT / "scripts/obstacles.py").read_text()))

    def test_a_figure_in_the_chart_is_that_of_the_section_that_it_links_to(self):
        peers = (ROOT / "docs/performance.md").read_text().split("## Against the peers")[1].split("\n## ")[0]
        for page, anchor, figure in re.findall(r"^\| \[.*?\]\((.*?)#(.*?)\).*?\|.*?\| (\S+) \|", peers, re.MULTILINE):
            sections = (ROOT / "docs" / (page or "performance.md")).read_text().split("\n## ")
            section = next(each for each in sections if each.split("\n")[0].lower().replace(" ", "-") == anchor)
            self.assertTrue(f"| {figure} |" in section, f"{figure} is not in {page}#{anchor}")

    def test_the_gallery_has_every_example(self):
        linked = re.findall(r"\(\.\./examples/(\w+)\)", (ROOT / "docs/gallery.md").read_text())
        self.assertEqual(set(linked), {main.parent.name for main in ROOT.glob("examples/*/main.cpp")})

    def test_the_python_reference_has_every_public_name(self):
        exported = re.findall(r"import (\w+) as \1$", (ROOT / "python/yoke/__init__.py").read_text(), re.MULTILINE)
        listed = re.findall(r"::: yoke\.(\w+)", (ROOT / "docs/reference-python.md").read_text())
        self.assertCountEqual(listed, exported)

    def test_the_cpp_reference_has_every_comment_and_no_bodies(self):
        reference = runpy.run_path(str(ROOT / "scripts/manual/cpp_reference.py"))
        text = "\n".join(reference["pages"]().values())
        declarations = "\n".join(re.findall(r"^```.+\n((?s:.*?))^```", text, re.MULTILINE))
        self.assertNotRegex(re.sub(r"//.*", "", declarations), r"\b(return|private|protected|static_assert)\b")
        self.assertIn("RunResult run(std::int64_t steps, RunOptions options = {});", declarations)

        shown = squeezed(text.replace("&lt;", "<").replace("///", ""))
        for header in [header for headers in reference["headers_by_topic"]().values() for header in headers]:
            public = reference["PRIVATE_NAMESPACE"].sub("", header.read_text())
            for comment, name in re.findall(r"^/// (.*)\n(?!///)(.*)", public, re.MULTILINE):
                if not name.startswith("#"):
                    self.assertTrue(squeezed(comment) in shown, f"{header} has: {comment}")

    def test_the_umbrella_has_every_header_that_is_promised(self):
        public = {
            path.relative_to(ROOT / "include").as_posix()
            for path in ROOT.glob("include/**/*.hpp")
            if "detail" not in path.relative_to(ROOT).parts
        }
        left_out = {
            "yoke/mpi.hpp",
            "yoke/draw/chart.hpp",
            "yoke/diagnose/collective_trial.hpp",
            "yoke/stencil/experiment.hpp",
        }
        self.assertEqual(public - included_by("yoke/yoke.hpp", set()), left_out)

    def test_each_mistake_is_one_error_in_plain_words(self):
        command = [os.environ["CXX"], "-std=c++20", "-fsyntax-only", f"-I{ROOT}/include", "-x", "c++", "-"]
        output = subprocess.run(command, input=MISTAKES, capture_output=True, text=True, check=False).stderr
        errors = re.findall(r"error: .*", output)
        self.assertEqual([sum(message in error for error in errors) for message in MESSAGES], [1] * 7, output)
        self.assertEqual(len(errors), len(MESSAGES), output)
        self.assertLess(len(output.splitlines()), 12 * len(MESSAGES), output)
