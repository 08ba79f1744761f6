"""Reads all code, and fails on an #include or a question to a device that the architecture forbids."""

import posixpath
import re
import unittest
from fnmatch import fnmatch
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]

# From the bottom up. A layer includes only itself and the tiers below its own.
TIERS = [
    ["core"],
    ["topology"],
    ["plan"],
    ["runtime", "draw"],
    ["comm"],
    ["io"],
    ["tune", "collective"],
    ["stencil", "table", "montecarlo", "diagnose"],
    ["solve"],
    ["assembly"],
    ["python"],  # a second front end to the layers' own machinery, so unlike a program it may use private headers
    ["apps", "examples"],
    ["bench"],
    ["cli"],
]
TIER = {layer: tier for tier, layers in enumerate(TIERS) for layer in layers}
PROGRAMS = ["apps", "examples", "bench", "cli"]

# Each family of implementations, and the layer that holds its interface.
INTERFACE = {"backends": "runtime", "transports": "comm"}

# Other projects' headers, and the files that may include them. Examples and benchmarks are users' code, and may too.
CUDA_FOLDERS = ["src/backends/gpu/cuda/*", "src/transports/nccl/*", "src/transports/nvshmem/*", "src/transports/vmm/*"]
VENDORS = {
    r"cuda|cub/|thrust/|cooperative_groups|curand|cufft|cublas|nvml|nvtx": [
        *CUDA_FOLDERS,
        "src/backends/gpu/hip/nvidia_runtime.hpp",
        "*.cuh",
        "python/src/interop/cuda.cpp",
    ],
    r"nvrtc": ["src/stencil/compile/nvrtc.cpp"],
    r"hip/hiprtc": ["src/stencil/compile/hiprtc.cpp"],
    r"hip/hip_": ["src/backends/gpu/hip/*", "include/yoke/core/detail/compiler.hpp"],
    r"[nr]ccl": ["src/transports/nccl/*"],
    r"nvshmem": ["src/transports/nvshmem/*"],
    r"mpi(-ext)?\.h": ["src/transports/mpi/*", "src/assembly/mpi*", "include/yoke/mpi.hpp"],
    r"nanobind/|Python\.h": ["python/src/*"],
    r"sycl/": ["src/backends/sycl/*", "include/*/detail/sycl_*.hpp"],
    r"hdf5\.h|png\.h": ["src/io/*"],
    r"CLI/": ["src/cli/*"],
    r"fmt/|nlohmann/|hwloc|zlib|coin/|Clp": ["src/*", "apps/*", "python/src/*"],
}

# The files that may name a device's kind. All others ask DeviceInfo what the device can do.
KIND_PLACES = ["src/backends/*", "include/yoke/runtime/device.hpp", "include/yoke/runtime/detail/launch.hpp"]


def owner(path):
    """The layer of a file, or its implementation, such as "backends/cpu"."""
    folders = path.split("/")[:-1]
    if folders[0] == "include":
        return folders[2] if len(folders) > 2 else "assembly"  # <yoke/mpi.hpp> and the like gather the layers
    if folders[0] == "src":
        return "/".join(folders[1:3]) if folders[1] in INTERFACE else folders[1]
    return folders[0]


def project_fault(path, included):
    mine, theirs = owner(path), owner(included)
    if path.startswith("include/") and not included.startswith("include/"):
        return "a public header includes a private one"
    if theirs in (mine, posixpath.dirname(mine) + "/common"):  # a family shares its folder `common`
        return None
    if theirs.split("/")[0] in INTERFACE:
        return None if mine == "assembly" else "only assembly names an implementation"
    if mine in PROGRAMS and theirs not in PROGRAMS and (not included.startswith("include/") or "/detail/" in included):
        return "programs use only public headers"
    if interface := INTERFACE.get(mine.split("/")[0]):
        return None if TIER[theirs] <= TIER[interface] else "an implementation depends only on the interfaces"
    return None if TIER[theirs] < TIER[mine] else f"{theirs} is not below {mine}"


def vendor_fault(path, header):
    for pattern, places in VENDORS.items():
        if re.match(pattern, header) and not any(fnmatch(path, each) for each in [*places, "examples/*", "bench/*"]):
            return f"this header belongs in {', '.join(places)}"
    return None


def faults(files):
    """`files` maps paths to their text."""
    strays = [path for path in files if owner(path).split("/")[0] not in TIER | INTERFACE]
    if strays:
        return [f"{path}: its folder is no layer" for path in strays]
    found = []
    for path, text in files.items():
        if re.search(r"\b(kernel_kind|KernelKind)\b", text) and not any(fnmatch(path, each) for each in KIND_PLACES):
            found.append(f"{path} asks which kind a device is: ask DeviceInfo what it can do, or use for_kernels_of")
        for header in re.findall(r'^\s*#\s*include\s*[<"](.+?)[>"]', text, re.MULTILINE):
            folders = [posixpath.dirname(path), "include", "src", ".", "apps", "bench", "examples", "python/src"]
            candidates = (posixpath.normpath(f"{folder}/{header}") for folder in folders)
            included = next((candidate for candidate in candidates if candidate in files), None)
            if fault := project_fault(path, included) if included else vendor_fault(path, header):
                found.append(f"{path} includes {header}: {fault}")
    return found


class Layering(unittest.TestCase):
    def test_the_project(self):
        files = {
            path.relative_to(ROOT).as_posix(): path.read_text()
            for folder in ("include", "src", "apps", "examples", "bench", "python")
            for path in (ROOT / folder).rglob("*")
            if path.suffix in (".hpp", ".cpp", ".cuh", ".cu")
        }
        self.assertIn("include/yoke/core/error.hpp", files)
        if found := faults(files):
            self.fail("\n".join(["", *found]))

    def test_each_rule_can_fail(self):
        public = ["core/a.hpp", "comm/a.hpp", "comm/detail/a.hpp", "table/a.hpp", "all.hpp"]
        private = ["comm/a.hpp", "backends/cpu/a.hpp", "transports/common/a.hpp"]
        headers = dict.fromkeys([f"include/yoke/{each}" for each in public] + [f"src/{each}" for each in private], "")
        headers |= {"src/cli/a.hpp": "", "apps/price/a.hpp": ""}
        for path, header, fault in [
            ("bench/x.cpp", '"price/a.hpp"', None),
            ("bench/x.cpp", '"cli/a.hpp"', "cli is not below bench"),
            ("src/stencil/x.cpp", "<yoke/comm/detail/a.hpp>", None),
            ("src/runtime/x.cpp", "<yoke/comm/a.hpp>", "comm is not below runtime"),
            ("src/runtime/x.cpp", '"../comm/a.hpp"', "comm is not below runtime"),
            ("src/stencil/x.cpp", "<yoke/table/a.hpp>", "table is not below stencil"),
            ("src/stencil/x.cpp", "<yoke/all.hpp>", "assembly is not below stencil"),
            ("include/yoke/comm/x.hpp", '"comm/a.hpp"', "includes a private one"),
            ("include/yoke/comm/x.hpp", "<fmt/core.h>", "belongs in"),
            ("src/assembly/x.cpp", '"backends/cpu/a.hpp"', None),
            ("src/stencil/x.cpp", '"backends/cpu/a.hpp"', "only assembly"),
            ("src/backends/sim/x.cpp", '"backends/cpu/a.hpp"', "only assembly"),
            ("src/backends/sim/x.cpp", "<yoke/comm/a.hpp>", "only on the interfaces"),
            ("src/transports/copy/x.cpp", '"comm/a.hpp"', None),
            ("src/transports/copy/x.cpp", '"transports/common/a.hpp"', None),
            ("src/cli/x.cpp", '"comm/a.hpp"', "only public headers"),
            ("examples/x.cpp", "<yoke/comm/detail/a.hpp>", "only public headers"),
            ("include/yoke/stencil/detail/x.cuh", "<cuda_runtime.h>", None),
            ("src/stencil/x.cpp", "<cuda_runtime.h>", "belongs in"),
            ("src/comm/x.cpp", "<mpi.h>", "belongs in"),
            ("python/src/x.cpp", '"comm/a.hpp"', None),
            ("python/src/x.cpp", '"backends/cpu/a.hpp"', "only assembly"),
            ("src/stencil/x.cpp", "<nanobind/nanobind.h>", "belongs in"),
            ("src/misc/x.cpp", "<vector>", "no layer"),
        ]:
            with self.subTest(path=path, header=header):
                found = faults(headers | {path: f"#include {header}\n"})
                self.assertEqual([fault in each for each in found], [True] if fault else [], found)

    def test_only_back_ends_and_the_launch_name_a_kind(self):
        for path, allowed in [
            ("src/backends/gpu/x.cpp", True),
            ("include/yoke/runtime/detail/launch.hpp", True),
            ("include/yoke/runtime/detail/loops.hpp", False),
            ("src/transports/mpi/x.cpp", False),
            ("bench/x.cpp", False),
        ]:
            for text in ("a.info().kernel_kind == b.info().kernel_kind", "kind == KernelKind::cuda"):
                with self.subTest(path=path, text=text):
                    found = faults({path: text})
                    self.assertEqual(["which kind" in each for each in found], [] if allowed else [True], found)
