"""A program takes SYCL's runtime from beside the compiler, and nothing there that the system has too."""

import re
from pathlib import Path

from support import CommandTest


class Libraries(CommandTest):
    def loaded(self):
        """The file of each library that a program has loaded by the time it has found SYCL's devices."""
        self.environment["LD_DEBUG"] = "files"
        log = self.succeeds("devices", "--devices", "sycl").stderr
        return {Path(file).name.partition(".")[0]: Path(file) for file in re.findall(r"calling init: (/.*)", log)}

    def test_the_systems_are_not_replaced(self):
        loaded = self.loaded()
        runtime = loaded["libsycl"].parent
        if runtime in map(Path, self.environment.get("LD_LIBRARY_PATH", "").split(":")):
            self.skipTest(f"LD_LIBRARY_PATH names {runtime}")
        rivals = [loaded[name] for name in ("libstdc++", "libgcc_s", "libhwloc")]
        rivals = [file for file in rivals if (runtime / file.name).exists()]
        if not rivals:
            self.skipTest(f"{runtime} has none of the system's libraries")
        self.assertEqual([file for file in rivals if file.samefile(runtime / file.name)], [])

    def test_the_user_can_still_replace_them(self):
        library = self.loaded()["libgcc_s"]
        (self.folder / library.name).symlink_to(library)
        self.environment["LD_LIBRARY_PATH"] = f"{self.folder}:{self.environment.get('LD_LIBRARY_PATH', '')}"
        self.assertEqual(self.loaded()["libgcc_s"].parent, self.folder)
