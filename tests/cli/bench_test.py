"""What `yoke bench` reports and draws. The figures themselves are not judged here."""

import math
import os
import shutil
import subprocess
from itertools import pairwise
from xml.etree import ElementTree

from support import CommandTest

THREAD_MODELS = {
    "single_threaded_copy",
    "multi_threaded_copy",
    "multi_threaded_copy_overlap",
    "multi_threaded_p2p",
    "multi_threaded_p2p_opt",
    "multi_threaded_um",
}


def in_group(results, words):
    return [result for result in results if words in result.get("group", "")]


class Bench(CommandTest):
    def bench(self, *arguments, devices="cpu"):
        return self.json_of("bench", "--quick", "--json", "--devices", devices, *arguments)["results"]

    def test_every_benchmark_reports_and_is_drawn(self):
        results = self.bench("--svg", "all.svg")
        self.assertLessEqual({"jacobi", "models", "runtime"}, {result["benchmark"] for result in results})
        drawn = [text.text for text in ElementTree.parse(self.folder / "all.svg").iterfind("{*}text")]
        for result in results:
            self.assertTrue(math.isfinite(result["value"]), result)
            self.assertIn(result["name"], drawn)
        projections = {result["group"] for result in in_group(results, "projected")}
        self.assertEqual(drawn.count("MODELLED, NOT MEASURED"), len(projections))

    def test_a_command_without_its_benchmarks_says_how_to_get_them(self):
        alone = shutil.copy(os.environ["YOKE_COMMAND"], self.folder)
        result = subprocess.run([alone, "bench", "--quick"], capture_output=True, text=True, check=False)
        self.assertEqual(result.returncode, 2)
        self.assertRegex(result.stderr, r"yoke-bench: No such file or directory; `make` builds them")

    def test_each_stencil_has_the_ceiling_of_its_bytes(self):
        ceilings = {result["name"].split(",")[0]: result["baselines"][-1]["value"] for result in self.bench("stencils")}
        self.assertEqual(len(ceilings), 8)
        for name, moved in {"Himeno": 56, "fdtd-2d": 80, "radius-8 wave": 16}.items():
            self.assertAlmostEqual(ceilings[name] * moved, ceilings["7-point"] * 8)

    def test_fusion_has_each_program_beside_depth_1_and_the_worst_loss(self):
        results = self.bench("fusion", devices="cpu/2")
        beside = {
            result["name"].split(",")[0]: [baseline["name"] for baseline in result["baselines"]]
            for result in in_group(results, "whole steps")
        }
        self.assertEqual([names[0] for names in beside.values()], ["depth 1"] * 12)
        self.assertEqual(beside["Yee"], ["depth 1", "OpenMP"])
        self.assertEqual(beside["Jacobi with a copy back"], ["depth 1", "Jacobi"])
        *sample, worst = in_group(results, "never loses")
        self.assertEqual({result["name"].split(",")[0] for result in sample}, set(beside))
        self.assertEqual(worst["value"], max(result["value"] for result in sample))

    def test_models_are_swept_over_partitions_and_the_chosen_devices(self):
        results = self.bench("models", devices="cpu/3")
        self.assertEqual(
            {(result["name"], result["devices"]) for result in in_group(results, "on partitions")},
            {(model, count) for model in THREAD_MODELS for count in (1, 2, 4, 8)},
        )
        self.assertEqual({result["devices"] for result in in_group(results, "up to 3 devices")}, {2, 3})
        self.assertIn("single_threaded_copy -nop2p", [result["name"] for result in in_group(results, "with itself")])
        for result in results:
            self.assertEqual(result["modelled"], "projected" in result["group"], result)
            self.assertGreater(result["baselines"][0]["value"], 0, result)

    def test_a_projection_loses_more_as_devices_are_added(self):
        weak = in_group(self.bench("models", "--model", "mpi"), "weak scaling")
        if not weak:
            self.skipTest("built without MPI")
        self.assertEqual([(result["name"], result["devices"]) for result in weak], [("mpi", 2**n) for n in range(7)])
        each = [result["value"] / result["devices"] for result in weak]
        self.assertTrue(all(more > less for more, less in pairwise(each)), each)

    def test_bad_arguments_are_refused_before_any_work(self):
        self.fails("bench", "models", "--devices", "cpu", "--model", "pigeon", saying='no model "pigeon"')
        self.fails("bench", "--devices", "cpu", "--svg", "missing/all.svg", saying="missing/all.svg")
