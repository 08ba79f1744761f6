"""yoke topo, yoke check and yoke bandwidth."""

import json
from xml.etree import ElementTree

from support import CommandTest

THREE_ON_A_SWITCH = """$ nvidia-smi topo -m
      GPU0  GPU1  GPU2  CPU Affinity
GPU0   X    NV12  NV12  0-7
GPU1  NV12   X    NV12  0-7
GPU2  NV12  NV12   X    0-7
"""
MECHANISMS = ("copy", "load", "store")


class Topo(CommandTest):
    def setUp(self):
        super().setUp()
        (self.folder / "paste.txt").write_text(THREE_ON_A_SWITCH)

    def test_its_json_is_a_topology_file(self):
        result = self.succeeds("topo", "paste.txt", "--json")
        self.assertIn("inferred a switch", result.stderr)
        machine = json.loads(result.stdout)
        self.assertEqual((len(machine["devices"]), machine["nvlink_pairs"], machine["switched"]), (3, 3, True))
        self.assertEqual(machine["links"][1], {"from": 0, "to": 2, "kind": "nvlink", "lanes": 12, "peer_access": True})
        (self.folder / "saved.json").write_text(result.stdout)
        self.assertEqual(self.json_of("topo", "saved.json", "--json"), machine)

    def test_a_flag_overrides_the_inference(self):
        with (self.folder / "paste.txt").open() as paste:
            result = self.succeeds("topo", "-", "--wiring", "direct", stdin=paste)
        self.assertIn("3 of 3 pairs directly", result.stdout)
        self.assertEqual(result.stderr, "")

    def test_it_draws_the_devices_here(self):
        title = "R&D <lab>"
        self.succeeds("topo", "--devices", "cpu/2", "--svg", "wiring.svg", "--title", title)
        drawing = ElementTree.parse(self.folder / "wiring.svg")
        self.assertLessEqual({title, "0", "1", "LOCAL"}, {text.text for text in drawing.iterfind(".//{*}text")})

    def test_refusals(self):
        self.fails("topo", "absent.txt", saying="absent.txt: No such file")
        self.fails("topo", "paste.txt", "--svg", "./paste.txt", saying="would overwrite")
        self.fails("topo", "paste.txt", "--svg", "absent/wiring.svg", saying="absent/wiring.svg")
        self.fails("topo", "paste.txt", "--devices", "cpu", saying="--devices")


class Links(CommandTest):
    def test_check_covers_each_direction_and_mechanism(self):
        report = self.json_of("check", "--devices", "cpu/2", "--json")
        self.assertTrue(report["ok"])
        self.assertEqual([(pair["from"], pair["to"]) for pair in report["pairs"]], [(0, 1), (1, 0)])
        self.assertEqual({pair[how]["state"] for pair in report["pairs"] for how in MECHANISMS}, {"direct"})
        self.assertIn("arrived intact", self.succeeds("check", "--devices", "cpu").stdout)

    def test_bandwidth_has_pairs_and_the_host(self):
        report = self.json_of("bandwidth", "--devices", "cpu/2", "--bytes", 4096, "--json")
        self.assertFalse(report["modelled"])
        speeds = [report["pairs"][1][how] for how in (*MECHANISMS, "staged")]
        for speed in [*speeds, report["devices"][0]["from_host"], report["devices"][1]["to_host"]]:
            for figure in ("gb_per_second", "both_ways_gb_per_second", "latency_microseconds"):
                self.assertGreater(speed[figure], 0)

    def test_sizes_that_cannot_be_had_are_refused(self):
        self.fails("check", "--devices", "cpu", "--bytes", 0, saying="--bytes")
        self.fails("bandwidth", "--devices", "cpu", "--bytes", "1e15", saying="1.0 TiB")
