#!/usr/bin/env python3
"""Runs every check of yoke on the GPUs of this machine, and writes one report. docs/report.md describes it."""

import argparse
import getpass
import json
import os
import platform
import re
import socket
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

ROOT = Path(__file__).resolve().parent.parent
PARTS = ("machine", "links", "stencils", "transports", "solver", "collectives", "table", "benchmarks")
# These need tables, or plain kernels to compare with, which the sycl back end lacks.
NOT_ON_SYCL = ("jacobi", "kmers", "montecarlo", "runtime", "stencils", "table", "tune")
PRIVACY = """\
This file holds versions, the models and PCI addresses of the devices, their wiring, timings, and the output of yoke's
commands and of failed tests. The host's name, the user's name and folders, IPv4 addresses and UUIDs are replaced. Of
environment variables it has only some names. Nothing was sent anywhere: please read it before you send it."""

Result = Literal["pass", "FAIL", "skip"]


@dataclass
class Row:
    part: str
    title: str
    result: Result
    seconds: float = 0
    note: str = ""
    output: str = ""


@dataclass
class Team:
    """A choice of devices, in one process or with a rank for each."""

    title: str
    devices: str
    launcher: list[str] = field(default_factory=list)


def anonymous(text: str) -> str:
    for folder, placeholder in ((ROOT, "<yoke>"), (Path.home(), "<home>")):
        text = re.sub(rf"(?<!\w){re.escape(str(folder))}\b", placeholder, text)
    text = re.sub(r"\b[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}\b", "<uuid>", text, flags=re.IGNORECASE)
    text = re.sub(r"(?<![\w.])\d{1,3}(\.\d{1,3}){3}\b", "<address>", text)
    text = re.sub(rf"\b{re.escape(socket.gethostname().split('.')[0])}(\.[\w-]+)*\b", "<host>", text)
    user = getpass.getuser()
    return text if user == "root" else re.sub(rf"\b{re.escape(user)}\b", "<user>", text)


def first_line(*command: str) -> str:
    result = subprocess.run(["env", *command], capture_output=True, text=True, check=False, stdin=subprocess.DEVNULL)
    return result.stdout.partition("\n")[0] if result.returncode == 0 else ""


def fenced(text: str) -> str:
    return "".join(f"    {line}\n" for line in text.splitlines())


class Report:
    """Its file is rewritten after each row, so a hang or Ctrl-C loses nothing."""

    def __init__(self, path: Path, versions: dict[str, str]) -> None:
        self.path = path
        self.versions = versions
        self.rows: list[Row] = []
        self.save()

    def add(self, row: Row) -> None:
        self.rows.append(row)
        print(f"{row.result}  {row.part}: {row.title}", row.note and f"({row.note})", flush=True)
        self.save()

    def count(self, result: Result) -> int:
        return sum(row.result == result for row in self.rows)

    def totals(self) -> str:
        return f"{self.count('pass')} passed, {self.count('FAIL')} failed, {self.count('skip')} skipped"

    def save(self, finished: bool = False) -> None:
        lines = [
            "# yoke report",
            "",
            self.totals() + ("." if finished else ". The run did not finish."),
            "",
            PRIVACY,
            "",
        ]
        lines += [f"- {name}: {value or 'none'}" for name, value in self.versions.items()]
        lines += ["", "| Result | Part | Run | Seconds | Note |", "|---|---|---|---|---|"]
        for row in self.rows:
            cells = (row.result, row.part, row.title, f"{row.seconds:.1f}", row.note)
            lines.append("| " + " | ".join(cell.replace("|", r"\|") for cell in cells) + " |")
        lines += [
            f"\n## {row.result}: {row.part}: {row.title}\n\n{fenced(row.output)}" for row in self.rows if row.output
        ]
        self.path.write_text(anonymous("\n".join(lines)) + "\n")


class Matrix:
    """Has a method for each of PARTS."""

    def __init__(self, options: argparse.Namespace, report: Report, gpus: int) -> None:
        self.options = options
        self.report = report
        self.yoke = str(options.build / "bin/yoke")
        self.part = ""
        self.backend = backend = backend_of(options.build) if gpus else "cpu"
        first = f"{backend}:0" if gpus else "cpu"
        splits = [f"{first}/{parts}" if parts > 1 else first for parts in options.splits]
        several = [f"{backend}:" + ",".join(map(str, range(count))) for count in range(2, gpus + 1)]
        counts = range(1, max(gpus, 2) + 1) if options.ranks is None else options.ranks
        ranks = [Team(f"{count} ranks on {backend}", backend, launcher(count, gpus)) for count in counts]
        self.teams = [Team(choice, choice) for choice in splits + several] + ranks
        self.whole = Team(backend, backend) if gpus else Team("cpu/2", "cpu/2")
        self.widest = [self.whole, *ranks[-1:]]

    def execute(self, command: list[str], settings: dict[str, str]) -> tuple[str, str]:
        """Returns why the command failed, or "", and its output."""
        deadline = ["timeout", "--foreground", "--kill-after=5", str(self.options.timeout)]
        with tempfile.TemporaryDirectory() as cache, tempfile.TemporaryFile("w+", errors="replace") as log:
            environment = {**os.environ, **settings, "YOKE_CACHE_DIR": cache}
            status = subprocess.call(
                deadline + command, env=environment, stdin=subprocess.DEVNULL, stdout=log, stderr=log
            )
            log.seek(0)
            failures = {0: "", 124: f"no end within {self.options.timeout} s"}
            return failures.get(status, f"exit status {status}"), log.read()

    def command(self, team: Team, *arguments: str) -> None:
        start = time.monotonic()
        failure, output = self.execute([*team.launcher, self.yoke, *arguments, "--devices", team.devices], {})
        title = f"yoke {' '.join(arguments)}, {team.title}"
        self.report.add(Row(self.part, title, "FAIL" if failure else "pass", time.monotonic() - start, failure, output))

    def test(self, title: str, team: Team, program: str, cases: str, **settings: str) -> None:
        start = time.monotonic()
        command = [*team.launcher, str(self.options.build / "tests/bin" / program), f"--gtest_filter={cases}"]
        failure, output = self.execute(command, {"YOKE_TEST_DEVICES": team.devices, **settings})
        row = Row(self.part, title, "pass", time.monotonic() - start)
        if failure:
            row.result, row.note, row.output = "FAIL", failure, "\n".join(output.splitlines()[-100:])
        elif "[       OK ]" not in output:
            row.result, row.note = "skip", "no case could run"
        elif variants := re.findall(r"^\w+ (-.*) on \d+ devices$", output, re.MULTILINE):
            row.note = "also with " + ", ".join(variants)
        self.report.add(row)

    def machine(self) -> None:
        for name in ("devices", "topo"):
            self.command(self.whole, name)

    def links(self) -> None:
        for name in ("check", "bandwidth"):
            self.command(self.whole, name)

    def models_of(self, team: Team) -> list[dict[str, Any]]:
        failure, output = self.execute([*team.launcher, self.yoke, "devices", "--devices", team.devices, "--json"], {})
        try:  # notices may come before and after the object
            models: list[dict[str, Any]] = json.JSONDecoder().raw_decode(output, output.index('{\n  "'))[0]["models"]
        except ValueError:
            self.report.add(Row(self.part, team.title, "FAIL", note=failure or "no list of models", output=output))
            return []
        return [model for model in models if self.options.models in model["name"]]

    def stencils(self) -> None:
        """A process for each model, so that one that hangs or crashes does not hide the others."""
        for team in self.teams:
            skipped = defaultdict(list)
            for model in self.models_of(team):
                name = model["name"]
                if not model["available"]:
                    skipped[model["reason"]].append(name)
                    continue
                settings = {"YOKE_TEST_MODELS": f"={name}", "YOKE_TEST_PROGRAMS": self.options.stencils}
                self.test(f"{name}, {team.title}", team, "test_stencil", "Matrix.*", **settings)
                for flag in model["flags"]:
                    if not flag["available"]:
                        skipped[flag["reason"]].append(f"{name} -{flag['name']}")
            for reason, names in skipped.items():
                self.report.add(Row(self.part, f"{', '.join(names)}, {team.title}", "skip", note=reason))

    def transports(self) -> None:
        for team in self.widest:
            self.test(team.title, team, "test_comm", "*Conformance*")

    def solver(self) -> None:
        for team in self.teams:
            self.test(team.title, team, "test_solve", "ChosenDevices.*")

    def collectives(self) -> None:
        for team in self.teams:
            self.test(team.title, team, "test_collective", "Team.*")
        for team in self.widest:
            for kind in ("all2all", "scatter", "gather", "broadcast", "allreduce"):
                self.command(team, "collective", kind, *(["--bytes=65536"] if self.options.quick else []))

    def is_skipped(self, name: str) -> bool:
        if skipped := self.backend == "sycl" and name in NOT_ON_SYCL:
            self.report.add(Row(self.part, name, "skip", note="the sycl back end has no kernels for it"))
        return skipped

    def table(self) -> None:
        if self.is_skipped("table"):
            return
        for team in self.teams:
            self.test(team.title, team, "test_table", "RandomOperations.OnRanks")

    def benchmarks(self) -> None:
        quick = ["--quick"] if self.options.quick else []
        for name in re.findall(r"{(.*?)}", self.execute([self.yoke, "bench", "--help"], {})[1])[0].split(","):
            if not self.is_skipped(name):
                self.command(self.whole, "bench", name, *quick)
        for team in self.widest[1:]:
            self.command(team, "bench", "models", *quick)


def mpiexec() -> str:
    return os.environ.get("MPIEXEC", "mpirun")


def launcher(ranks: int, gpus: int) -> list[str]:
    words = [mpiexec()]
    if re.search("Open MPI|OpenRTE", first_line(mpiexec(), "--version")):
        words += ["--allow-run-as-root", "--oversubscribe", "--bind-to", "none"]
    words += ["-n", str(ranks)]
    if 0 < gpus < ranks:
        # NCCL takes ranks on one GPU if they seem to be on different hosts, and NVSHMEM must then do without it.
        words += ["env", "NCCL_SOCKET_IFNAME=lo", "NCCL_IB_DISABLE=1", "NCCL_RAS_ENABLE=0", "NVSHMEM_DISABLE_NCCL=1"]
        words += ["NVSHMEM_REMOTE_TRANSPORT=none", "NVSHMEM_BOOTSTRAP_UID_SOCK_IFNAME=lo"]
        words += ["sh", "-c", 'NCCL_HOSTID=$$ exec "$@"', "sh"]
    return words


def found(file: Path, pattern: str) -> str:
    return ".".join(re.findall(pattern, file.read_text(), re.MULTILINE)) if file.is_file() else ""


def backend_of(build: Path) -> str:
    return found(build / "CMakeCache.txt", r"^YOKE_WITH_(HIP|SYCL):BOOL=(?:ON|TRUE|1)$").lower() or "cuda"


def versions(build: Path) -> dict[str, str]:
    def setting(name: str) -> str:
        return found(build / "CMakeCache.txt", rf"^{name}:\w+=(.*)")

    nvshmem = Path(setting("YOKE_NVSHMEM_INCLUDE_DIR"), "non_abi/nvshmem_version.h")
    nvcc = next(build.glob("CMakeFiles/*/CMakeCUDACompiler.cmake"), build)
    prefixes = "(CUDA|HIP|HSA|ROCR|ONEAPI|SYCL|NCCL|RCCL|NVSHMEM|UCX|OMPI_MCA|MPICH|YOKE)_"
    variables = [name for name in os.environ if re.match(prefixes, name)]
    return {
        "Date": time.strftime("%Y-%m-%d"),
        "Version": first_line(str(build / "bin/yoke"), "--version"),
        "Commit": first_line("git", "-C", str(ROOT), "describe", "--always", "--dirty"),
        "System": platform.platform(),
        "Compiler": first_line(setting("CMAKE_CXX_COMPILER"), "--version"),
        "nvcc": found(nvcc, r'CMAKE_CUDA_COMPILER_VERSION "(.*)"'),
        "HIP or SYCL compiler": first_line(setting("CMAKE_(?:HIP|SYCL)_COMPILER") or "false", "--version"),
        "GPU targets": setting("(?:CMAKE_CUDA_ARCHITECTURES|CMAKE_HIP_ARCHITECTURES|YOKE_SYCL_TARGETS)").strip("."),
        "Driver": first_line("nvidia-smi", "--query-gpu=driver_version", "--format=csv,noheader")
        or first_line("cat", "/sys/module/amdgpu/version"),
        "MPI": first_line(mpiexec(), "--version"),
        "NCCL header": found(Path(setting("YOKE_NCCL_INCLUDE_DIR"), "nccl.h"), r"NCCL_(?:MAJOR|MINOR|PATCH) (\d+)"),
        "NVSHMEM header": found(nvshmem, r"NVSHMEM_VENDOR_(?:MAJOR|MINOR|PATCH)_VERSION\s+(\d+)"),
        "Variables that are set": ", ".join(sorted(variables)),
    }


def count_gpus(build: Path) -> int:
    listed = subprocess.run(
        [build / "bin/yoke", "devices", f"--devices={backend_of(build)}", "--json"], capture_output=True, check=False
    )
    if listed.returncode != 0:
        sys.exit(f"{listed.stderr.decode().strip()}\nreport.py: no GPU can be used; --cpu runs on the CPU instead")
    return len(json.loads(listed.stdout)["devices"])


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("-o", "--output", type=Path, help="the report; BUILD/report.md unless given")
    parser.add_argument("--build", type=Path, default=ROOT / "build", help="a build that has the tests")
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS, help="run these parts")
    parser.add_argument("--cpu", action="store_true", help="use the CPU instead of GPUs")
    parser.add_argument(
        "--splits", nargs="*", type=int, default=[1, 2, 3, 8], help="split the first device so many ways"
    )
    parser.add_argument("--ranks", nargs="*", type=int, help="numbers of ranks; from 1 to that of GPUs unless given")
    parser.add_argument("--models", default="", help="keep the models whose name holds this")
    parser.add_argument("--stencils", default="", help="keep the stencils whose name holds this")
    parser.add_argument("--quick", action="store_true", help="time tiny sizes, whose figures mean nothing")
    parser.add_argument("--timeout", type=int, default=900, help="seconds after which a row fails")
    options = parser.parse_args()
    if not (options.build / "bin/yoke").is_file():
        parser.error(f"{options.build} has no bin/yoke; run `make` first")
    gpus = 0 if options.cpu else count_gpus(options.build)
    try:
        report = Report(options.output or options.build / "report.md", versions(options.build))
    except OSError as error:
        parser.error(str(error))

    if options.ranks is None and not report.versions["MPI"]:
        options.ranks = []
        report.add(Row("machine", "every run with ranks", "skip", note=f"there is no {mpiexec()}"))
    matrix = Matrix(options, report, gpus)
    try:
        for part in options.only:
            matrix.part = part
            getattr(matrix, part)()
    except KeyboardInterrupt:
        print(f"\nInterrupted. The report so far is {report.path}")
        return 130
    report.save(finished=True)
    print(f"{report.totals()}\nThe report is {report.path}")
    return 1 if report.count("FAIL") or not report.count("pass") else 0


if __name__ == "__main__":
    sys.exit(main())
