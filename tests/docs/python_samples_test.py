"""Runs the Python samples of the README and of the Poisson tutorial. python/tests runs those of docs/python*.md."""

import re
from pathlib import Path

import numpy as np

import yoke

ROOT = Path(__file__).resolve().parents[2]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", (ROOT / page).read_text(), re.MULTILINE | re.DOTALL)


def test_the_readme_keeps_numpys_bits():
    yoke.set_devices("cpu/3")
    np.random.seed(1)
    expected = np.random.rand(500, 500)
    np.random.seed(1)
    names = {}
    exec("\n".join(blocks("README.md", "python")), names)
    for _ in range(1000):
        names["relax"].__wrapped__(expected)
    np.testing.assert_array_equal(names["u"], expected)


def test_the_tutorial_prints_what_it_says(tmp_path, monkeypatch, capsys):
    yoke.set_devices("cpu")
    monkeypatch.chdir(tmp_path)
    exec("\n".join(blocks("docs/tutorial.md", "python")), {})
    assert [capsys.readouterr().out] == blocks("docs/tutorial.md", "text")
