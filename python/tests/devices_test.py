"""Choosing devices, and what they say of themselves."""

import pytest

import yoke


def test_the_chosen_team_becomes_current(team):
    assert yoke.current_team() == team
    other = yoke.set_devices("cpu/2")
    assert yoke.current_team() == other != team
    assert (other.size, other.rank, other.ranks) == (2, 0, 1)
    assert repr(other) == "<Team of cpu[0/2], cpu[1/2]>"


def test_a_team_can_be_made_of_some_devices():
    devices = yoke.devices("cpu/4")
    assert yoke.set_devices(devices[1:3]).local_devices == devices[1:3]


def test_a_wrong_choice_is_named_and_changes_nothing():
    before = yoke.current_team()
    with pytest.raises(yoke.InputError, match="abacus"):
        yoke.set_devices("abacus")
    with pytest.raises(yoke.InputError, match=r"not \[0, 2\]"):
        yoke.set_devices([0, 2])
    assert yoke.current_team() == before
