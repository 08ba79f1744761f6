"""What the machine code for AMD's GPUs shows, in the programs of a hip build."""

import os
import re
import struct
import subprocess
import tempfile
import unittest
from pathlib import Path

BUNDLE = b"__CLANG_OFFLOAD_BUNDLE__"
TARGETS = os.environ["TARGETS"].split(",")


def code_objects(program):
    """Each file's code, with its target. A bundle lists the offset, size and name of each."""
    data = program.read_bytes()
    for bundle in re.finditer(BUNDLE, data):
        (count,) = struct.unpack_from("<Q", data, bundle.end())
        at = bundle.end() + 8
        for _ in range(count):
            offset, size, length = struct.unpack_from("<3Q", data, at)
            name = data[at + 24 : at + 24 + length].decode()
            at += 24 + length
            if "amdgcn" in name:
                yield name.rpartition("-")[2], data[bundle.start() + offset :][:size]


def read(tool, option, code):
    with tempfile.NamedTemporaryFile() as file:
        file.write(code)
        file.flush()
        return subprocess.check_output([os.environ[tool], option, file.name], text=True)


def kernels_in(code):
    for entry in re.split(r"^  - (?=\.a)", read("READELF", "--notes", code), flags=re.MULTILINE)[1:]:
        places = re.findall(r"\.offset: +(\d+)\s+\.size: +(\d+)\s+\.value_kind: +by_value", entry)
        parameters = [(int(offset), int(size)) for offset, size in places]
        yield dict(re.findall(r"^ {4}\.(\w+): +(\S+)", entry, re.MULTILINE), parameters=parameters)


class CodeObjects(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.folder = Path(os.environ["PROGRAMS"])
        files = {each for program in cls.folder.iterdir() for each in code_objects(program)}
        cls.kernels = [kernel | {"target": target} for target, code in files for kernel in kernels_in(code)]

    def test_each_target_has_every_kind_of_kernel(self):
        for target in TARGETS:
            names = " ".join(kernel["name"] for kernel in self.kernels if kernel["target"] == target)
            for kind in ("copy_boxes", "plain_sweep", "product_kernel", "build_regions", "move_ways", "chunk_kernel"):
                self.assertTrue(kind in names, f"{target} has no {kind}")

    def test_shared_memory_fits(self):
        dynamic = {"sort_coarsely": 32 << 10, "sort_finely": 32 << 10, "count_ways": 32 << 10, "staged": 48 << 10}
        for kernel in self.kernels:
            more = sum(size for name, size in dynamic.items() if name in kernel["name"])
            self.assertLessEqual(int(kernel["group_segment_fixed_size"]) + more, 64 << 10, kernel["name"])

    def test_no_kernel_spills_vector_registers(self):
        spills = {kernel["name"]: kernel["vgpr_spill_count"] for kernel in self.kernels}
        self.assertEqual({name: count for name, count in spills.items() if count != "0"}, {})

    def test_no_kernel_copies_its_parameters_to_each_thread(self):
        # A sweep's parameters take 1 KiB. Copying a few struct cells may take a little scratch memory.
        scratch = {kernel["name"]: int(kernel["private_segment_fixed_size"]) for kernel in self.kernels}
        self.assertEqual({name: size for name, size in scratch.items() if size > 256}, {})

    def test_parameters_lie_where_kernels_look_for_them(self):
        for kernel in self.kernels:
            if "plain_sweep" in kernel["name"]:
                (first, size), (second, _), _ = kernel["parameters"]
                self.assertEqual((first, second), (0, -(-size // 16) * 16), kernel["name"])

    def test_no_multiply_and_add_are_contracted(self):
        checked = set()
        for target, code in code_objects(self.folder / "fdtd"):
            for function in read("OBJDUMP", "--disassemble", code).split("\n\n"):
                if re.match(r"\w+ <\w*plain_sweep\w*UpdateHz", function):
                    self.assertIn("v_mul_f64", function)
                    self.assertNotRegex(function, "v_fmac?_f64")
                    checked.add(target)
        self.assertEqual(checked, set(TARGETS))
