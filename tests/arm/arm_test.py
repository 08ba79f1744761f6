"""The build for 64-bit ARM, under qemu, beside this machine's own."""

import os
import re
import subprocess
from pathlib import Path

from support import CommandTest

ROOT = Path(__file__).resolve().parents[2]
ARM_PROGRAM = ROOT / "build-arm/bin/checksums"
# A functor of the examples, and the vectors of its type: two doubles or four floats.
FUNCTORS = [
    ("UpdateHz", "2d"),
    ("React", "2d"),
    ("Relax,", "4s"),
    ("Leapfrog", "4s"),
    ("Faraday", "4s"),
]


class Arm(CommandTest):
    def test_the_examples_have_this_machines_bits(self):
        self.program = ROOT / "build/bin/checksums"
        own = self.succeeds("cpu").stdout.splitlines()
        self.assertEqual(len(own), 12)
        self.program = ARM_PROGRAM
        qemu = ["qemu-aarch64", "-L", os.environ["YOKE_ARM_SYSROOT"]]
        for devices in ("cpu", "cpu/3"):
            self.assertEqual(self.succeeds(devices, launcher=qemu, timeout=600).stdout.splitlines(), own)

    def test_host_kernels_use_neon(self):
        listing = subprocess.check_output(["aarch64-linux-gnu-objdump", "-d", "-C", ARM_PROGRAM], text=True)
        kernels = [function for function in listing.split("\n\n") if "sweep_portably<" in function.split("\n")[0]]
        for functor, lanes in FUNCTORS:
            code = "".join(kernel for kernel in kernels if functor in kernel.split("\n")[0])
            self.assertTrue(re.search(rf"\bf?(add|mul)\s+v\d+\.{lanes}\b", code), functor)
