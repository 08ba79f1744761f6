"""SYCL devices in one process."""

import os
from pathlib import Path

from cases import CasesTest

from support import CommandTest

STENCIL_SUITES = ("Samples", "Checkpoints", "ConjugateGradients", "LatticeBoltzmann", "Yee")


class Suites(CasesTest):
    def test_the_back_end(self):
        self.passes(["Sycl/Conformance.*", "Sycl.*", "SyclPaths.*"])

    def test_whole_devices(self):
        self.passes(["Team.Every*", "Multisplit.*Chosen*", "Sycl/Examples.*/Whole"], "sycl")

    def test_halves(self):
        output = self.passes(["Team.*", "Multisplit.*Chosen*", "Matrix.*", "Sycl/Examples.*/Halves"], "sycl:0/2")
        self.assertIn("multi_threaded_copy_overlap on 2 devices", output)

    def test_halves_that_are_only_contexts(self):
        # On one core, a CPU has no sub-devices, like most GPUs.
        one_core = ["taskset", "--cpu-list", min(os.sched_getaffinity(0))]
        cases = ["Sycl/Conformance.*/AContextEach", "Sycl.Kernels*", "Team.Every*", "Sycl/ConjugateGradients.*/Halves"]
        self.passes(cases, "sycl:0/2", one_core)

    def test_faces_structs_scalars_and_checkpoints(self):
        self.passes([f"Sycl/{suite}.*/Halves" for suite in STENCIL_SUITES])

    def test_the_solver(self):
        cases = ["Answers.*Direct*/Whole", "SameBits.*/Halves", "Failures.*/Halves", "SplitCavity.*/Halves"]
        self.passes([f"Sycl/{case}" for case in cases])


class SuitesOnAGpu(CasesTest):
    """The rest, which would take a CPU minutes."""

    def setUp(self):
        super().setUp()
        if self.json_of("devices", "--json")["devices"][0]["backend"] != "sycl":
            self.skipTest("SYCL finds no GPU")

    def test_random_stencils(self):
        self.assertIn("single_gpu on 1 devices", self.passes(["Matrix.*"], "sycl:0"))

    def test_thirds(self):
        output = self.passes(["Team.*", "ChosenDevices.*", "Matrix.*"], "sycl:0/3")
        self.assertIn("multi_threaded_copy_overlap on 3 devices", output)

    def test_whole_devices(self):
        suites = (*STENCIL_SUITES, "SameBits", "Failures", "Cavity", "SplitCavity")
        self.passes([f"Sycl/{suite}.*/Whole" for suite in suites])

    def test_answers_on_whole_devices(self):
        self.passes(["Sycl/Answers.*/Whole"])

    def test_answers_on_halves(self):
        self.passes(["Sycl/Answers.*/Halves", "Sycl/Cavity.*/Halves"])


class Programs(CommandTest):
    def test_peer_to_peer(self):
        self.program = Path(os.environ["EXAMPLES"]) / "peer_to_peer"
        output = self.succeeds("sycl:0/2").stdout
        self.assertIn("staged copies between sycl:0[0/2] and sycl:0[1/2]", output)
        self.assertIn("\n0 of 4194304 values are wrong", output)

    def test_devices_are_listed_once_each(self):
        report = self.json_of("devices", "--devices", "cpu", "--json")
        uuids = [device["uuid"] for device in report["other_devices"] if device["backend"] == "sycl"]
        self.assertEqual([each["devices"] for each in report["backends"] if each["name"] == "sycl"], [len(set(uuids))])
        table = self.succeeds("devices", "--devices", "sycl:0").stdout
        self.assertRegex(table, r"\nDevices\n  sycl:0 +\w")
        for model in ("nccl", "nvshmem", "multi_node_p2p", "p2p_graphs"):
            self.assertRegex(table, model + " +no: .*CUDA")

    def test_auto_prefers_the_cpu_back_end_to_sycl_on_a_cpu(self):
        self.environment["ONEAPI_DEVICE_SELECTOR"] = "*:cpu"
        self.assertEqual(self.json_of("devices", "--json")["devices"][0]["backend"], "cpu")

    def test_a_mask_that_hides_every_device_is_quoted(self):
        self.environment["ONEAPI_DEVICE_SELECTOR"] = "!*:*"
        self.fails("devices", "--devices", "sycl", saying='with ONEAPI_DEVICE_SELECTOR="!*:*"')
