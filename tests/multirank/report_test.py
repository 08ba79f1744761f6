"""scripts/report.py, on the real programs and on some that fail."""

import os
import re
import socket
import unittest
from pathlib import Path

from support import CommandTest, has_gpu

BUILD = Path(os.environ["YOKE_BUILD"])


class ReportTest(CommandTest):
    program = Path(__file__).resolve().parents[2] / "scripts/report.py"

    def report(self, *arguments, build=BUILD, status=0, timeout=300):
        """The report's text, and each row's result by its title."""
        result = self.outcome("--build", build, "-o", "report.md", *arguments, timeout=timeout)
        text = (self.folder / "report.md").read_text()
        self.assertEqual(result.returncode, status, f"{result.stderr}{text}")
        rows = re.findall(r"^\| (pass|FAIL|skip) \| (\w+) \| (.*?) \|", text, re.MULTILINE)
        return text, {f"{part}: {title}": verdict for verdict, part, title in rows}


class Report(ReportTest):
    def test_each_part_on_the_cpu(self):
        parts = ("--only", "machine", "links", "stencils", "transports", "solver", "collectives", "table")
        few = ("--splits", 3, "--ranks", 2, "--models", "overlap", "--stencils", "Jacobi", "--quick")
        text, rows = self.report("--cpu", *parts, *few)
        for title in (
            "links: yoke check, cpu/2",
            "stencils: multi_threaded_copy_overlap, cpu/3",
            "stencils: mpi_overlap, 2 ranks on cpu",
            "transports: 2 ranks on cpu",
            "collectives: yoke collective gather --bytes=65536, 2 ranks on cpu",
            "solver: 2 ranks on cpu",
            "table: cpu/3",
        ):
            self.assertEqual(rows[title], "pass")
        self.assertEqual(rows["stencils: nccl_overlap, 2 ranks on cpu"], "skip")
        self.assertIn("also with -use_hp_streams", text)
        self.assertRegex(text, r"- Version: yoke \d")

    def test_it_goes_on_after_a_failure_and_a_hang_and_names_nobody(self):
        self.environment |= {"LOGNAME": "jdoe", "HOME": "/people/jane"}
        secrets = [socket.gethostname(), "jdoe", "/people/jane", "192.0.2.7", "0a1b2c3d-0000-1111-2222-333344445555"]
        (self.folder / "tests/bin").mkdir(parents=True)
        (self.folder / "bin").symlink_to(BUILD / "bin")
        programs = {"comm": f"echo broken {' '.join(secrets)}; exit 3", "table": "exec sleep 99", "stencil": "true"}
        for name, body in programs.items():
            (self.folder / f"tests/bin/test_{name}").write_text(f"#!/bin/sh\n{body}\n")
            (self.folder / f"tests/bin/test_{name}").chmod(0o755)
        options = ("--cpu", "--splits", 1, "--ranks", "--timeout", 5, "--models", "single_gpu", "--only")
        text, rows = self.report(*options, "transports", "table", "stencils", "machine", build=self.folder, status=1)
        self.assertEqual(list(rows.values()), ["FAIL", "FAIL", "skip", "pass", "pass"])
        self.assertIn("broken <host> <user> <home> <address> <uuid>", text)
        self.assertIn("no end within 5 s", text)

    def test_it_takes_the_back_end_that_was_built(self):
        (self.folder / "bin").mkdir()
        listing = '{\n  "devices": [0, 1], "models": []}'
        (self.folder / "bin/yoke").write_text(f"#!/bin/sh\necho '{listing}'\n")
        (self.folder / "bin/yoke").chmod(0o755)
        for backend, table in (("hip", "FAIL"), ("sycl", "skip")):  # there are no test programs
            (self.folder / "CMakeCache.txt").write_text(f"YOKE_WITH_{backend.upper()}:BOOL=TRUE\n")
            options = ("--splits", "--ranks", "--only", "machine", "table")
            _, rows = self.report(*options, build=self.folder, status=int(table == "FAIL"))
            self.assertEqual(rows[f"machine: yoke topo, {backend}"], "pass")
            self.assertEqual(rows["table: hip:0,1" if backend == "hip" else "table: table"], table)

    def test_nothing_run_is_no_success(self):
        self.report("--cpu", "--only", "stencils", "--splits", 1, "--ranks", "--models", "pigeon", status=1)


@unittest.skipUnless(has_gpu(), "no GPU")
class ReportGpu(ReportTest):
    def test_every_model_on_the_gpus_of_this_machine(self):
        _, rows = self.report("--only", "stencils", timeout=590)
        self.assertEqual(
            [result for title, result in rows.items() if re.match(r"stencils: p2p_graphs, \w+:0/3", title)], ["pass"]
        )
