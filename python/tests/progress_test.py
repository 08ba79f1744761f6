"""The line that long runs draw."""

import re

import pytest

import yoke
from yoke.progress import Progress


def test_the_line_is_redrawn_and_then_erased(capsys):
    with Progress(True, yoke.current_team(), "steps", total=4000) as report:
        report(1000, "a long remark")
        report(3000)
    _, first, second, blank, rest = capsys.readouterr().err.split("\r")
    assert re.fullmatch(r"1,000 of 4,000 steps \(25%\), [\d,.]+/s, \d+ s left, a long remark", first)
    assert second.startswith("3,000 of 4,000 steps (75%)")
    assert len(second) >= len(first)
    assert (blank.strip(), rest) == ("", "")
    assert len(blank) >= len(second.rstrip())


@pytest.mark.parametrize(
    ("choice", "is_terminal", "is_shown"), [(None, True, True), (None, False, False), (False, True, False)]
)
def test_by_default_only_a_terminal_shows_it(choice, is_terminal, is_shown, capsys, monkeypatch):
    monkeypatch.setattr("yoke.progress._QUIET_SECONDS", 0)
    monkeypatch.setattr("sys.stderr.isatty", lambda: is_terminal)
    Progress(choice, yoke.current_team(), "iterations")(5)
    assert ("5 iterations" in capsys.readouterr().err) == is_shown
