"""Runs the samples of docs/python.md."""

import re
from pathlib import Path

import yoke

PAGE = Path(__file__).resolve().parents[2] / "docs/python.md"


def test_the_samples_run_and_then_resume(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    program = "\n".join(re.findall(r"^```python\n(.*?)^```", PAGE.read_text(), re.MULTILINE | re.DOTALL))
    for first_step in (0, 3):
        names = {}
        exec(program, names)
        assert (names["first"], names["series"].frames) == (first_step, 3)


def test_every_public_name_has_a_docstring():
    public = {name: value for name, value in vars(yoke).items() if not name.startswith("_") and callable(value)}
    assert "solve" in public
    assert [name for name, value in public.items() if not value.__doc__] == []
