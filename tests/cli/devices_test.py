"""`yoke devices`."""

from support import CommandTest

TWO_WITHOUT_ACCESS = "\tGPU0\tGPU1\nGPU0\t X \tSYS\nGPU1\tSYS\t X \n"


class Devices(CommandTest):
    def models(self, choice):
        report = self.json_of("devices", "--devices", choice, "--json")
        for model in report["models"]:
            self.assertEqual(model["available"], not model["reason"], model)
        return report, {model["name"]: model["reason"] for model in report["models"]}

    def test_a_split_cpu_runs_the_one_process_models(self):
        report, reasons = self.models("cpu/3")
        self.assertEqual([device["backend"] for device in report["devices"]], ["cpu"] * 3)
        self.assertEqual(report["auto_model"], "multi_threaded_p2p_opt")
        self.assertEqual(sum(not reason for reason in reasons.values()), 6)
        self.assertIn("this team has 3", reasons["single_gpu"])
        self.assertIn("mpirun -n 3", reasons["nccl"])
        self.assertIn("HIP GPUs", reasons["p2p_graphs"])

    def test_without_peer_access_the_p2p_models_name_the_pair(self):
        (self.folder / "pair.txt").write_text(TWO_WITHOUT_ACCESS)
        report, reasons = self.models("sim:pair.txt")
        self.assertEqual(report["auto_model"], "multi_threaded_copy_overlap")
        self.assertIn("sim:0 has no peer access to sim:1", reasons["multi_threaded_p2p"])

    def test_the_table_gives_reasons_and_flags(self):
        table = self.succeeds("devices", "--devices", "cpu").stdout
        self.assertRegex(table, r"single_gpu +yes \(auto\)\n")
        self.assertRegex(table, r"single_threaded_copy +yes \[-nop2p\]\n")
        self.assertRegex(table, r"nvshmem +no: .*CUDA")

    def test_a_wrong_choice_is_refused(self):
        self.fails("devices", "--devices", "tpu", saying='devices "tpu"')
