"""Peer access, topologies and the link check, on simulated machines and on this one."""

import itertools
import json
from xml.etree import ElementTree

import numpy as np
import pytest

import yoke

PASTE = """\
\tGPU0\tGPU1\tGPU2
GPU0\t X \tNV2\tSYS
GPU1\tNV2\t X \tSYS
GPU2\tSYS\tSYS\t X
"""


def machine_with(access, name="GPU"):
    pairs = itertools.permutations(range(len(access)), 2)
    links = [{"from": a, "to": b, "kind": "phb", "peer_access": bool(access[a][b])} for a, b in pairs]
    return yoke.Topology.parse(json.dumps({"version": 1, "devices": [{"name": name}] * len(access), "links": links}))


@pytest.mark.parametrize("seed", range(4))
def test_peer_access_is_that_of_the_wiring(seed, tmp_path):
    access = np.random.default_rng(seed).random((4, 4)) < 0.6
    (tmp_path / "machine.json").write_text(machine_with(access).to_json())
    devices = yoke.devices(f"sim:{tmp_path}/machine.json")
    wiring = yoke.topology(devices)
    states = {
        (each.source, each.target): each.state
        for each in yoke.check_links(devices, size_bytes=4096).transfers
        if each.mechanism == "store"
    }
    for a, b in itertools.permutations(range(4), 2):
        assert devices[a].has_peer_access_to(devices[b]) == wiring.link(a, b).peer_access == access[a, b]
        assert (devices[b] in devices[a].peers()) == (access[a, b] and access[b, a])
        assert states[devices[a], devices[b]] == ("direct" if access[a, b] else "staged")


def test_a_paste_is_read_from_text_or_a_file(tmp_path):
    (tmp_path / "paste.txt").write_text(PASTE)
    wiring = yoke.Topology.read(tmp_path / "paste.txt", switched=False)
    assert wiring.to_json() == yoke.Topology.parse(PASTE, switched=False).to_json()
    assert (len(wiring), wiring.islands(), wiring.switched) == (3, [0, 0, 2], False)
    link = wiring.link(1, 0)
    assert (link.kind, link.lanes, link.gb_per_second) == ("nvlink", 2, 50)
    assert "NV2" in str(wiring)
    with pytest.raises(yoke.InputError, match="3"):
        wiring.link(0, 3)
    with pytest.raises(yoke.InputError, match=r"absent\.txt"):
        yoke.Topology.read(tmp_path / "absent.txt")


def test_a_notebook_gets_a_drawing_in_which_names_stay_text():
    wiring = machine_with(np.ones((2, 2)), name="<b>&")
    assert "<b>&" in "".join(ElementTree.fromstring(wiring._repr_svg_()).itertext())
    assert "</svg> & co" in "".join(ElementTree.fromstring(wiring.to_svg("</svg> & co")).itertext())


def test_this_machines_links_are_sound(team):
    assert len(yoke.topology()) == team.size
    report = yoke.check_links(size_bytes=1 << 16)
    assert report
    assert [transfer.state for transfer in report.transfers] == ["direct"] * 3 * team.size**2


def test_a_corrupt_link_is_named():
    devices = machine_with(np.ones((3, 3))).simulate(corrupt=[(2, 0)])
    report = yoke.check_links(devices, size_bytes=4096)
    assert not report
    assert {(fault.source, fault.target) for fault in report.faults} == {(devices[2], devices[0])}
    assert "copy from sim:2 to sim:0: corrupt" in repr(report)


def test_no_devices_cannot_pass_the_check():
    with pytest.raises(yoke.InputError, match="no devices"):
        yoke.check_links([])
