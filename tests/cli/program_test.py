"""What all commands share: arguments, errors, exit statuses, progress and signals."""

import os
import pty
import re
import signal
import subprocess
import time

import support


class Command(support.CommandTest):
    def test_version_and_help(self):
        self.assertRegex(self.succeeds("--version").stdout, r"^yoke \d+\.\d+\.\d+\n$")
        self.assertIn("Example:", self.succeeds("--help").stdout)
        self.assertIn("Usage:", self.succeeds().stdout)

    def test_unknown_command(self):
        self.fails("jacoby", saying="unknown command 'jacoby'")


class Sample(support.CommandTest):
    program = os.environ["SAMPLE_PROGRAM"]

    def test_single_dash_flags(self):
        for spelling in (["-nx", 5, "-csv"], ["--csv", "--nx", 5], ["-nx=5", "-csv"]):
            self.assertEqual(self.json_of("sample", *spelling), {"nx": 5, "tol": 0, "csv": True, "action": ""})
        text = self.succeeds("sample", "--help").stdout
        self.assertIn("  -nx N", text)
        self.assertNotIn("--nx", text)
        self.assertIn("--depth", text)

    def test_counts_are_decimal(self):
        for text, value in {"010": 10, "+8": 8, "1e6": 10**6, "1_000": 1000, str(2**63 - 1): 2**63 - 1}.items():
            self.assertEqual(self.json_of("sample", "-nx", text)["nx"], value)

    def test_bad_counts(self):
        for text in ("0", "-3", "abc", "12x", "0x10", "1.5", "1.000", "1,000", "1e-1", "nan", ""):
            self.fails("sample", "-nx", text, saying=f"yoke: -nx: needs a whole number of 1 or more, not '{text}'")
        for text in (2**63, 10**30):
            self.fails("sample", "-nx", text, saying="too large")
        self.fails("sample", "--depth", 2**31, saying="the most is 2147483647")
        self.fails("sample", "-nx", saying="yoke: -nx")

    def test_real_numbers(self):
        self.assertEqual(self.json_of("sample", "--tol", "1e-3")["tol"], 1e-3)
        for text in ("-1", "nan", "inf", "1e999", "0x1p3", "0,5"):
            self.fails("sample", "--tol", text, saying="--tol: needs a finite number")

    def test_unknown_option(self):
        self.fails("sample", "-nz", 4, saying="unknown option '-nz'; see 'yoke sample --help'")

    def test_exit_statuses(self):
        self.fails("sample", "--action", "fail", status=1, saying="two lines")
        self.fails("sample", "--action", "exhaust", status=2, saying="not enough memory")
        with open("/dev/full", "w") as full:
            self.fails("sample", stdout=full, saying="cannot write to standard output")

    def test_json_survives_bytes_that_are_not_text(self):
        self.assertEqual(self.json_of("sample", "--action", os.fsdecode(b'"\xff'))["action"], '"\ufffd')

    def test_silenced_rank_prints_nothing(self):
        self.assertEqual(self.succeeds("sample", "--action", "silence").stdout, "")

    def stop(self, action, *signals):
        process = self.start("sample", "--action", action)
        self.assertEqual(process.stderr.readline(), "started\n")
        for number in signals:
            process.send_signal(number)
        self.assertEqual(process.communicate(timeout=30), ("", "yoke: interrupted\n"))
        return process.returncode

    def test_signals(self):
        self.assertEqual(self.stop("poll", signal.SIGINT), 130)
        self.assertEqual(self.stop("poll", signal.SIGTERM), 143)
        self.assertEqual(self.stop("hang", signal.SIGINT, signal.SIGTERM), 130)
        self.assertEqual(self.stop("hang", signal.SIGINT), 130)  # and no progress, off a terminal

    def test_only_a_later_ctrl_c_cuts_a_save_short(self):
        process = self.start("sample", "--action", "save")
        self.assertEqual(process.stderr.readline(), "started\n")
        for number in (signal.SIGTERM, signal.SIGTERM, signal.SIGUSR1, signal.SIGTERM):  # as Slurm does
            process.send_signal(number)
            time.sleep(0.2)
        self.assertEqual(process.stderr.readline(), "saving\n")
        with self.assertRaises(subprocess.TimeoutExpired):
            process.wait(timeout=0.5)
        process.send_signal(signal.SIGINT)
        self.assertEqual(process.wait(timeout=30), 143)

    def test_progress_on_a_terminal(self):
        screen, terminal = pty.openpty()
        self.addCleanup(os.close, screen)
        self.start("sample", "--action", "poll", stderr=terminal, stdout=subprocess.DEVNULL)
        os.close(terminal)
        shown = ""
        while not re.search(r"\d+ of 100000 sweeps \(\d+%\), [\d.]+ .Cell/s, [\d.]+ (s|min|h) left", shown):
            shown += os.read(screen, 1000).decode()
