"""`--tune`, `yoke tune` and the cache, with real processes that race and are killed."""

import json
import os
import resource
import shutil
import signal
import subprocess
import time
from pathlib import Path

from launcher import MPIEXEC, mpirun
from support import CommandTest


class TuneTest(CommandTest):
    devices = "sim:machine.json"

    def setUp(self):
        super().setUp()
        self.environment.pop("YOKE_TUNE", None)
        self.cache = Path(self.environment["YOKE_CACHE_DIR"])
        self.wire(0, 1)

    def wire(self, *order):
        devices = [{"name": "MI250", "pci_address": f"0000:0{each}:00.0"} for each in order]
        links = [{"from": 0, "to": 1, "kind": "xgmi", "both_ways": True}]
        (self.folder / "machine.json").write_text(json.dumps({"version": 1, "devices": devices, "links": links}))

    def jacobi(self, mode, size=24):
        sizes = ["-nx", size, "-ny", size, "-niter", 20]
        return ["jacobi", *sizes, "--no-compare", "--json", "--devices", self.devices, "--tune", mode]

    def tuning(self, mode, size=24, saying="", **options):
        result = self.succeeds(*self.jacobi(mode, size), **options)
        self.assertIn(saying, result.stderr)
        return json.loads(result.stdout)["tuning"]

    def entries(self):
        return self.json_of("tune", "list", "--json")["entries"]

    def answer(self, mode, size=24, **options):
        self.succeeds(*self.jacobi(mode, size), "-o", "u.npy", **options)
        return (self.folder / "u.npy").read_bytes()


class Cache(TuneTest):
    def test_modes_list_and_clear(self):
        self.assertEqual([self.tuning("auto"), self.tuning("off")], ["default", "off"])
        self.assertFalse(self.cache.exists())
        self.assertEqual([self.tuning(mode) for mode in ("force", "auto", "off")], ["tuned", "cached", "off"])
        self.assertEqual(self.answer("auto"), self.answer("off"))
        (entry,) = self.entries()
        explained = self.succeeds(*self.jacobi("auto"), "--explain").stderr
        for text in (explained, self.succeeds("tune", "list").stdout):
            for words in (f"* {entry['choice']}", "spread", "0000:01:00.0", "xgmi", "NUMA binding"):
                self.assertIn(words, text)
        notes = Path(entry["path"]).with_name("notes.json")
        notes.touch()
        self.assertEqual(self.json_of("tune", "clear", "--json")["removed"], 1)
        self.assertEqual((self.entries(), self.tuning("auto"), notes.exists()), ([], "default", True))
        self.fails(*self.jacobi("often"), saying="off, auto or force")

    def test_a_stage_is_keyed_by_its_functor_and_operands(self):
        self.tuning("force")
        operands = "star radius 1 #0 (float32), next #0 (float32), sum (8 bytes)"
        action = {"name": "action", "value": f"yoke::apps::Laplace<float, 2> on [0:22, 1:23]: {operands}"}
        self.assertIn(action, self.entries()[0]["key"])

    def test_the_devices_make_the_key_and_the_variables_do_not(self):
        self.environment |= {"ROCR_VISIBLE_DEVICES": '0,"1', "HIP_VISIBLE_DEVICES": ""}
        self.environment.pop("ZE_AFFINITY_MASK", None)
        self.tuning("force")
        recorded = {each["name"]: each["value"] for each in self.entries()[0]["environment"]}
        names = ("ROCR_VISIBLE_DEVICES", "HIP_VISIBLE_DEVICES", "ZE_AFFINITY_MASK")
        self.assertEqual([recorded[name] for name in names], ['0,"1', "", None])
        self.environment["ROCR_VISIBLE_DEVICES"] = "GPU-aa,GPU-bb"
        self.assertEqual(self.tuning("auto"), "cached")
        self.wire(1, 0)
        self.assertEqual(self.tuning("auto"), "default")
        self.assertIn(
            "device 0: simulated MI250 at 0000:01:00.0", self.succeeds(*self.jacobi("auto"), "--explain").stderr
        )

    def test_an_unusable_entry_is_a_miss(self):
        self.tuning("force")
        path = Path(self.entries()[0]["path"])
        sound = json.loads(path.read_text())
        for text, saying in [
            (json.dumps(sound)[:200], "damaged"),
            ("", "damaged"),
            ("[" * 100_000, "damaged"),
            ('{"key": ' + "[" * 200_000 + "]" * 200_000 + ', "a": 1, "b": 2}', "damaged"),
            (json.dumps(sound | {"choice": 3}), "damaged"),
            (json.dumps(sound | {"key": []}), "another key"),
            (json.dumps(sound | {"choice": "model=nccl"}), "cannot run here"),
        ]:
            path.write_text(text)
            self.assertEqual(self.tuning("auto", saying=saying), "default")
        self.assertEqual([self.tuning("force"), self.tuning("auto")], ["tuned", "cached"])
        path.write_text('{"version": 2}')
        self.assertEqual(self.tuning("auto", saying="version 2"), "default")
        self.assertEqual(self.tuning("force", saying="newer yoke"), "tuned")
        self.assertEqual(path.read_text(), '{"version": 2}')

    def test_a_full_or_unwritable_cache_costs_a_warning(self):
        def fill_the_disk():
            signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
            resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))

        self.assertEqual(self.tuning("force", saying="not saved", preexec_fn=fill_the_disk), "tuned")
        self.assertEqual([path for path in self.cache.rglob("*") if path.is_file()], [])
        self.environment["YOKE_CACHE_DIR"] = str(self.folder / "machine.json" / "cache")
        self.assertEqual(self.tuning("force", saying="not saved"), "tuned")

    def test_jobs_save_at_once_and_some_are_killed(self):
        jobs = [self.start(*self.jacobi("force", size)) for size in (24, 24, 25)]
        victims = [self.start(*self.jacobi("force", size)) for size in (24, 26)]
        while all(victim.poll() is None for victim in victims) and not any(self.cache.glob("tuning/*")):
            time.sleep(0.001)
        for victim in victims:
            victim.kill()
        self.assertEqual([job.wait(120) for job in jobs], [0, 0, 0])
        self.assertEqual(self.succeeds("tune", "list").stderr, "")
        self.assertEqual([self.tuning("auto", size) for size in (24, 25)], ["cached", "cached"])


class Ranks(TuneTest):
    devices = "cpu"

    def setUp(self):
        super().setUp()
        if not shutil.which(MPIEXEC):
            self.skipTest("no MPI")

    def test_ranks_with_opposite_winners_or_caches_agree(self):
        words = [*map(str, mpirun(2)), os.environ["TUNER_TESTS"], "--gtest_filter=*RanksAgree"]
        result = subprocess.run(words, capture_output=True, text=True, timeout=120, check=False)
        self.assertEqual((result.returncode, result.stdout.count("[       OK ]")), (0, 2), result)

    def test_a_step_is_tuned_across_ranks(self):
        self.assertEqual(self.answer("force", launcher=mpirun(2)), self.answer("off"))
        self.assertEqual([self.tuning("auto", launcher=mpirun(2)), self.tuning("auto")], ["cached", "default"])
        key = {part["name"]: part["value"] for part in self.entries()[0]["key"]}
        self.assertEqual((key["models"], key["ranks"]), ("mpi, mpi_overlap", "node 0 x2"))
        self.assertRegex(key["MPI"], r"MPI.*\d+\.\d+.* in libmpi")


class Gpu(TuneTest):
    def test_every_candidate_gives_the_same_bits(self):
        if self.outcome("topo", "--devices", "gpu:0").returncode != 0:
            self.skipTest("no GPU")
        for self.devices in ("gpu:0", "gpu:0/4"):
            self.assertEqual(self.answer("force", 1000), self.answer("off", 1000))
            self.assertEqual(self.tuning("auto", 1000), "cached")
        for entry in self.entries():
            self.assertRegex(
                {part["name"]: part["value"] for part in entry["key"]}["driver"], r"^CUDA \d+\.\d in libcuda"
            )
            for candidate in entry["candidates"]:
                self.assertNotRegex(candidate["rejection"], "bits|failed")
