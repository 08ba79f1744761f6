"""`yoke kmers` and the table's examples, against known answers, jellyfish and plain Python."""

import bz2
import collections
import gzip
import hashlib
import lzma
import os
import random
import re
import shutil
import struct
import subprocess
import unittest
import zlib
from pathlib import Path

from launcher import mpirun
from support import CommandTest

EXAMPLES = Path(os.environ.get("BOWTIE2_EXAMPLES", "/usr/share/doc/bowtie2/examples"))
LAMBDA = EXAMPLES / "reference/lambda_virus.fa.gz"
READS = EXAMPLES / "reads/reads_1.fq.gz"
needs_genome = unittest.skipUnless(READS.exists(), "the package bowtie2-examples is not installed")
needs_mpi = unittest.skipUnless("MPIEXEC" in os.environ, "this build has no MPI")

# From jellyfish 2.3.0: total, distinct, seen once, the highest count, and a digest of the sorted dump.
KNOWN = [
    ((LAMBDA, "-k", 4, "--canonical"), (48499, 136, 0, 815, "41736592664274c6")),
    ((LAMBDA, "-k", 11), (48492, 47870, 47256, 3, "4fe9a963a62302cc")),
    ((LAMBDA, "-k", 21, "--canonical"), (48482, 48482, 48482, 1, "5d58db49de9393a8")),
    ((READS, "-k", 21, "--canonical"), (705877, 113482, 64752, 30, "cd6537ca988af4ee")),
]
# From SQLite 3.40.1.
GROUPS = """50002 groups
key 0: count 250007, sum 49497999, min -300, max 696
sums over groups: key x count 37472617410, key x sum 7498037335275, min -2428018, max 23650222
multiples of 3: 16629 groups of 499420 rows
"""


def counted(sequences, k, canonical):
    complement = str.maketrans("ACGT", "TGCA")
    runs = [run for sequence in sequences for run in re.findall("[ACGT]+", sequence.upper())]
    kmers = (run[i : i + k] for run in runs for i in range(len(run) - k + 1))
    return collections.Counter(min(kmer, kmer.translate(complement)[::-1]) if canonical else kmer for kmer in kmers)


def bgzf_block(data):
    packer = zlib.compressobj(wbits=-15)
    packed = packer.compress(data) + packer.flush()
    header = b"\x1f\x8b\x08\x04\0\0\0\0\0\xff\x06\0BC\x02\0" + struct.pack("<H", len(packed) + 25)
    return header + packed + struct.pack("<II", zlib.crc32(data), len(data))


class Jobs(CommandTest):
    def dump(self, *arguments, devices="cpu/2", **options):
        self.report = self.json_of("kmers", *arguments, "--devices", devices, "--dump", "dump", "--json", **options)
        return sorted((self.folder / "dump").read_text().splitlines(keepends=True))

    def counts(self, *arguments, **options):
        return {kmer: int(count) for kmer, count in map(str.split, self.dump(*arguments, **options))}

    def check_kmers(self, known, **options):
        for arguments, expected in known:
            digest = hashlib.sha256("".join(self.dump(*arguments, **options)).encode()).hexdigest()[:16]
            figures = (self.report[key] for key in ("total", "distinct", "unique", "max_count"))
            self.assertEqual((*figures, digest), expected)

    def output_of(self, name, *arguments, **options):
        self.program = os.environ[name]
        self.addCleanup(vars(self).pop, "program", None)
        return self.succeeds(*arguments, **options).stdout

    def check_join(self, devices, **options):
        (self.folder / "genome").write_bytes(b"".join(gzip.decompress(LAMBDA.read_bytes()).splitlines()[1:]))
        (self.folder / "reads").write_bytes(b"\n".join(gzip.decompress(READS.read_bytes()).splitlines()[1::4]))
        self.assertEqual(
            self.output_of("JOIN", "genome", "reads", devices, **options),
            "618209 hits, 87668 misses, 46614 distinct keys hit, at 46614 places\n",
        )


class KnownAnswers(Jobs):
    choices = ("cpu", "cpu/2", "cpu/3", "cpu/4")

    @needs_genome
    def test_kmers_and_join(self):
        for devices in self.choices:
            self.check_kmers(KNOWN, devices=devices)
        for devices in self.choices:
            self.check_join(devices)

    def test_group_by(self):
        for devices in self.choices:
            self.assertEqual(self.output_of("GROUP_BY", devices), GROUPS)

    def test_kmers_of_all_zeros_and_all_ones(self):
        (self.folder / "in.fa").write_text(f">x\n{'T' * 40}N{'A' * 35}\n")
        for devices in self.choices:
            self.assertEqual(self.counts("in.fa", "-k", 32, devices=devices), {"T" * 32: 9, "A" * 32: 4})
            self.assertEqual(self.counts("in.fa", "-k", 32, "--canonical", devices=devices), {"A" * 32: 13})


class GpuKnownAnswers(KnownAnswers):
    choices = ("gpu:0", "gpu:0/3")

    def setUp(self):
        super().setUp()
        if self.outcome("devices", "--devices", "gpu").returncode != 0:
            self.skipTest("there is no GPU")


@needs_mpi
class Ranks(Jobs):
    @needs_genome
    def test_kmers_and_join(self):
        self.check_kmers(KNOWN, devices="cpu", launcher=mpirun(2))
        self.check_join("cpu", launcher=mpirun(3))

    def test_group_by(self):
        self.assertEqual(self.output_of("GROUP_BY", "cpu", launcher=mpirun(4)), GROUPS)

    def test_random_operations_and_short_memory(self):
        self.assertEqual(self.output_of("TEST_TABLE", "--gtest_filter=*.OnRanks", launcher=mpirun(2)).count(" OK ]"), 8)

    def test_ranks_that_read_different_input_are_refused(self):
        for name, bases in [("one", "ACGTACGT"), ("shorter", "ACGTACG"), ("other", "ACGTTCGT"), ("empty", "")]:
            (self.folder / name).mkdir()
            (self.folder / name / "reads").write_text(f">x\n{bases}\n")
        options = ["kmers", "reads", "-k", 3, "--devices", "cpu", "--dump", self.folder / "dump"]
        for second in ("shorter", "other", "empty"):
            another_rank = [":", "-n", 1, "-wdir", self.folder / second, self.program, *options]
            result = self.outcome(*options, *another_rank, launcher=[*mpirun(1), "-wdir", self.folder / "one"])
            self.assertEqual(result.returncode, 2, result)
            self.assertIn("reads is not the same on all ranks", result.stderr)
            self.assertFalse((self.folder / "dump").exists())

    def test_a_bad_file_ends_every_rank(self):
        (self.folder / "in.fq").write_text("@one\nACGT\n+\nII")
        result = self.outcome("kmers", "in.fq", "--devices", "cpu", launcher=mpirun(2))
        self.assertEqual(result.returncode, 2)
        self.assertIn('record 1 "one"', result.stderr)


class Files(Jobs):
    def test_every_way_to_write_the_same_reads(self):
        draw = random.Random(1)
        reads = ["".join(draw.choices("ACGTacgtN", k=size)) for size in [0, 3, *draw.choices(range(200), k=60), 0]]

        def wrapped(text):
            return "\n".join(re.findall(".{1,17}", text))

        fasta = "".join(f">r{i} note\n{wrapped(read)}\n" for i, read in enumerate(reads))
        fastq = "".join(f"@r\n{read}\n+r\n{'@' * len(read)}\n" for read in reads)
        forms = [
            fasta.encode(),
            fasta.replace("\n", " \r\n\r\n").encode("utf-8-sig"),
            fastq.rstrip().encode(),
            "".join(f"@r\n{wrapped(read)}\n+\n{wrapped('+' * len(read))}\n" for read in reads).encode(),
            gzip.compress(fastq[:999].encode()) + gzip.compress(fastq[999:].encode()),
            b"".join(map(bgzf_block, [fastq[:999].encode(), b"", fastq[999:].encode(), b""])),
            fastq.replace("T", "U").replace("t", "u").encode(),
        ]
        choices = [(1, True), (5, False), (8, True), (17, True), (3, False), (4, False), (6, True)]
        for form, (k, canonical) in zip(forms, choices, strict=True):
            (self.folder / "in").write_bytes(form)
            flags = ["--canonical"] * canonical
            self.assertEqual(self.counts("in", "in", "-k", k, *flags), counted(reads * 2, k, canonical))

    def test_a_line_longer_than_a_block(self):
        (self.folder / "in.fa").write_text(f">x\n{'ACG' * 1_500_000}\n")
        counts = self.counts("in.fa", "-k", 4, "--histogram", "histogram")
        self.assertEqual(counts, {"ACGA": 1_499_999, "CGAC": 1_499_999, "GACG": 1_499_999})
        self.assertEqual((self.folder / "histogram").read_text(), "10001 3\n")

    def test_masked_and_ambiguous_bases_are_skipped(self):
        sequences = ["N" * 90 + "ACGTA" + "x" * 90, "ACGRYACGT-ACG", "NNNN"]
        (self.folder / "in.fa").write_text("".join(f">r\n{sequence}\n" for sequence in sequences))
        self.assertEqual(self.counts("in.fa", "-k", 3), counted(sequences, 3, False))

    def test_input_with_nothing_to_count_is_refused(self):
        (self.folder / "good").write_text(">x\nACGT\n")
        options = ["-k", 3, "--devices", "cpu", "--dump", "dump"]
        self.fails("kmers", "good", "/dev/stdin", *options, stdin=subprocess.PIPE, saying="it holds no records")
        protein = b">p\nMKTAYIAKQRQISFVKSHFSRQ\nLEERLGLIEVQAAAGCT*\n"
        for content, words in [
            (b"", "in: it holds no records"),
            (gzip.compress(b"\n"), "in: it holds no records"),
            (b">x\nNNNNNN\n>y\nAC\n", "no sequence has 3 of A, C, G and T in a row"),
            (protein, 'record 1 "p": 29 of its 40 letters are not A, C, G, T, U or N; is it protein?'),
            (b">x\n" + b"ACGT" * 99 + b"\n" + protein + b">y\nACGT\n", 'record 2 "p": 29 of its 40'),
        ]:
            (self.folder / "in").write_bytes(content)
            self.fails("kmers", "in", *options, saying=words)

    @needs_genome
    @unittest.skipUnless(shutil.which("jellyfish"), "jellyfish is not installed")
    def test_the_outputs_are_those_of_jellyfish(self):
        def jellyfish(words):
            return subprocess.check_output(["jellyfish", *words.split()], cwd=self.folder, text=True)

        (self.folder / "in.fq").write_bytes(gzip.decompress(READS.read_bytes()))
        jellyfish("count -m 9 -C -s 1M in.fq")
        dump = self.dump("in.fq", "-k", 9, "--canonical", "--histogram", "histogram")
        self.assertEqual(dump, sorted(jellyfish("dump -c mer_counts.jf").splitlines(keepends=True)))
        self.assertEqual((self.folder / "histogram").read_text(), jellyfish("histo mer_counts.jf"))

    def test_a_bad_file_names_its_record(self):
        good = b"@one\nACGT\n+\nIIII\n"
        for content, words in [
            (good + b"@two x\nACGT\n+\nII", 'record 2 "two": the file ends after 2 of its 4'),
            (good + b"@two\nAC", 'record 2 "two": the file ends before'),
            (b"@one\nACGT\n" + good, 'record 1 "one": the next record begins'),
            (b"@one\nACGT\n+\nIII\n" + good, 'record 1 "one": its qualities do not match'),
            (good + b"ACGT\n", 'record 1 "one": what follows'),
            (b">one\nAC\n>two\nAC1T\n", 'line 4, record 2 "two": its sequence holds "1"'),
            (b">one\rACGT\r", "bare CR"),
            (b"ACGT\n", "FASTA begins with"),
            (">one\nACGT\n".encode("utf-16"), "the byte 0xff"),
            (gzip.compress(good * 3)[:-4], 'record 3 "one": the gzip data is cut short'),
            (gzip.compress(good)[:-8] + bytes(8), "the gzip data is damaged"),
            (gzip.compress(good) + b"X" + gzip.compress(good)[1:], "the gzip data is damaged"),
            (gzip.compress(good) + gzip.compress(good)[:1], "the gzip data is cut short"),
            (bgzf_block(good) * 2, 'record 2 "one": the BGZF data is cut short'),
            (bgzf_block(good) + bgzf_block(b"") + bgzf_block(good), "the BGZF data is cut short"),
            (lzma.compress(good), "in is compressed with xz; convert it with `xz -dc"),
            (bz2.compress(good), "in is compressed with bzip2; convert it with `bzip2 -dc"),
            (b"\x28\xb5\x2f\xfd\x20\x11\x89\0\0" + good, "in is compressed with zstd; convert it with `zstd -dc"),
            (bgzf_block(b"BAM\1" + bytes(8)) + bgzf_block(b""), "in is a BAM file; convert it with `samtools fastq"),
        ]:
            (self.folder / "in").write_bytes(content)
            self.fails("kmers", "in", "--devices", "cpu", "--dump", "dump", saying=words)

    def test_bad_arguments(self):
        (self.folder / "in").write_text(">x\nACGT\n")
        self.fails("kmers", "in", "-k", 33, saying="32")
        self.fails("kmers", "missing", "--devices", "cpu", saying="cannot read missing")
        self.fails("kmers", ".", "--devices", "cpu", saying="directory")
        self.fails("kmers", "in", "--devices", "cpu", "--dump", "./in", saying="would replace in")

    def test_the_benchmarks_run(self):
        results = self.json_of("bench", "table", "kmers", "--quick", "--devices", "cpu", "--json")["results"]
        self.assertEqual({result["benchmark"] for result in results}, {"table", "kmers"})
        self.assertTrue(all(result["value"] > 0 for result in results))
