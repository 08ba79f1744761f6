"""`yoke price`, the example, and the library's tests as ranks of a job."""

import csv
import io
import json
import math
import os
import random
import signal
import statistics
import subprocess
import time
import unittest

from launcher import mpirun
from support import CommandTest, has_gpu

HEADER = "type,spot,strike,rate,volatility,years,dividend,style,barrier,steps"

# Each row's value, by QuantLib or for the last by simulation, and its discounted payoff's standard deviation in
# NumPy. The last one's is what is left after a least-squares fit to the geometric payoff.
KNOWN = {
    "call,60,65,0.08,0.3,0.25,,,,": (2.1333684449, 4.51),
    "call,100,100,0.05,0.2,1,0,european,,": (10.4505835722, 14.72),
    "call,100,100,0.06,0.2,1,0.03,geometric-asian,,10": (5.3425606635, 7.85),
    "call,100,100,0.05,0.2,1,0.02,down-and-in,90,50": (1.6400515384, 5.22),
    "call,100,100,0.06,0.2,1,0.03,asian,,10": (5.5331, 0.221),
}
STYLES = ["european", "geometric-asian", "down-and-in", "down-and-out", "up-and-in", "up-and-out"]

PLAIN = "type,spot,strike,rate,volatility,years\ncall,1250.5,1300,0.07,0.2,1\nput,90,100,-0.005,0.35,0.125\n"


def random_rows(count):
    draw = random.Random(5).uniform
    for index in range(count):
        style = STYLES[index // 2 % len(STYLES)]
        barrier = draw(75, 103) if style.startswith("down") else draw(97, 135)  # some are crossed from the start
        barrier = barrier if "-and-" in style else ""
        numbers = [100, draw(80, 120), draw(-0.02, 0.1), draw(0.15, 0.5), draw(0.5, 2), draw(0, 0.05)]
        yield ",".join(map(str, [["call", "put"][index % 2], *numbers, style, barrier, int(draw(1, 6))]))


class Price(CommandTest):
    devices = "cpu"

    def write(self, text):
        (self.folder / "in.csv").write_bytes(text if isinstance(text, bytes) else text.encode())

    def prices(self, *arguments, paths=2000, devices=None, **options):
        words = ["price", "in.csv", "--json", "--paths", paths, "--devices", devices or self.devices, *arguments]
        return self.json_of(*words, **options)["options"]

    def marked(self, *arguments, paths, saying):
        """The rows that have a warning, in a run that must fail for this reason."""
        words = ["price", "in.csv", "--json", "--paths", paths, "--devices", self.devices, *arguments]
        options = json.loads(self.fails(*words, saying=saying, status=1).stdout)["options"]
        return [option["row"] for option in options if option["warning"]]

    def write_rows(self, rows):
        self.write("\n".join([HEADER, *rows]))


class Values(Price):
    def test_known_answers(self):
        paths = 1 << 17
        self.write_rows(KNOWN)
        for option, (value, deviation) in zip(self.prices(paths=paths), KNOWN.values(), strict=True):
            with self.subTest(option=option):
                error = deviation / math.sqrt(paths)
                self.assertAlmostEqual(option["price"], value, delta=4 * error)
                self.assertAlmostEqual(option["standard_error"], error, delta=0.05 * error)
                if option["style"] == "asian":
                    self.assertIsNone(option["closed_form"])
                else:
                    self.assertAlmostEqual(option["closed_form"], value, delta=1e-9)

    def test_random_options_of_every_style_agree_with_their_closed_forms(self):
        self.write_rows(random_rows(96))
        for option in self.prices(paths=1 << 15):
            limit = 4.5 * option["standard_error"] + 1e-5
            self.assertAlmostEqual(option["price"], option["closed_form"], delta=limit, msg=option)

    def test_a_barrier_has_its_closed_form_at_any_volatility(self):
        # The forward is next to the barrier, where the reflected paths count, though their weight overflows a double.
        self.write_rows(f"call,100,90,0.1,{volatility},1,,up-and-out,110.52,1" for volatility in (0.002, 0.005, 0.01))
        for option in self.prices(paths=1 << 21):
            self.assertAlmostEqual(option["price"], option["closed_form"], delta=4 * option["standard_error"])

    def test_the_devices_and_the_other_rows_change_nothing(self):
        rows = [*random_rows(12), *KNOWN]
        self.write_rows(rows)
        expected = self.prices(paths=40_001)
        self.assertEqual(self.prices(paths=40_001, devices=f"{self.devices}/3"), expected)
        self.write_rows(rows[-1:])
        self.assertEqual(self.prices(paths=40_001)[0]["price"], expected[-1]["price"])
        self.assertNotEqual(self.prices("--seed", 2**64 - 1, paths=40_001)[0]["price"], expected[-1]["price"])

    def test_a_target_error_is_met_or_fails(self):
        self.write_rows(list(KNOWN)[::4])
        for option in self.prices("--standard-error", 0.01, paths=10**9):
            self.assertLessEqual(option["standard_error"], 0.01)
            self.assertLess(option["paths"], 300_000)
        self.assertEqual(self.marked("--standard-error", 1e-6, paths=999, saying="still above its target"), [2, 3])

    def test_a_certain_payoff_holds_up_no_target(self):
        knocked_out, worthless = "call,100,100,0,0.2,1,,down-and-out,101", "call,100,900,0,0.2,1"
        self.write_rows([knocked_out, worthless, *list(KNOWN)[::3]])
        options = self.prices("--standard-error", 0.02, paths=10**7)
        self.assertEqual([option["price"] for option in options[:2]], [0, 0])
        self.assertLess(max(option["paths"] for option in options), 300_000)


@unittest.skipUnless(has_gpu(), "no GPU")
class ValuesOnGpu(Values):
    devices = "gpu:0"


class Errors(Price):
    def test_are_honest_over_many_seeds(self):
        self.write_rows(KNOWN)
        runs = [self.prices("--seed", seed) for seed in range(40)]
        for options, (value, _) in zip(zip(*runs, strict=True), KNOWN.values(), strict=True):
            scores = [(option["price"] - value) / option["standard_error"] for option in options]
            self.assertAlmostEqual(statistics.mean(scores), 0, delta=0.55)
            self.assertAlmostEqual(statistics.stdev(scores), 1, delta=0.4)

    def test_that_cannot_be_trusted_fail_and_mark_their_rows_in_every_output(self):
        self.write_rows(["call,100,100,5%,150%,10", "call,100,100,0,0.2,1", "call,100,100,5%,200%,10"])
        self.assertEqual(self.marked(paths=1 << 20, saying="row 2: rare paths"), [2, 4])
        table = self.fails("price", "in.csv", "--devices", "cpu", saying="1 more", status=1).stdout.splitlines()
        self.assertEqual(["rare paths" in line for line in table[1:]], [True, False, True])
        self.assertEqual(self.outcome("price", "in.csv", "--devices", "cpu", "-o", "out.csv").returncode, 1)
        written = csv.DictReader((self.folder / "out.csv").read_text().splitlines())
        self.assertEqual(["rare paths" in row["warning"] for row in written], [True, False, True])

    def test_fail_where_only_a_few_paths_pay(self):
        self.write_rows(["put,100,100,0,0.2,1", "put,100,52,0,0.2,1", "call,100,150,0,0.2,1,,asian,,12"])
        self.assertEqual(self.marked(paths=20_000, saying="row 3: rare paths"), [3, 4])
        self.assertEqual(self.marked(paths=100, saying="row 3: rare paths"), [3, 4])  # where none does

    def test_fail_where_rounding_outweighs_them(self):
        self.write_rows([next(iter(KNOWN)), "call,100,100,0.1,1e-6,10,,down-and-out,50,100000"])
        self.assertEqual(self.marked(paths=256, saying="row 3: the price is further from its closed form"), [3])


class Files(Price):
    def test_every_way_to_save_the_same_options(self):
        def results(text):
            self.write(text)
            return [(option["price"], option["closed_form"]) for option in self.prices()]

        expected = results(PLAIN)
        continental = PLAIN.replace(",", ";").replace(".", ",")
        for text in [
            "\ufeff" + PLAIN.replace("\n", "\r\n"),
            PLAIN.replace("\n", "\r").upper(),
            PLAIN.replace(",", "\t"),
            PLAIN.replace(",", " , ").rstrip(),
            "sep=;\n" + continental,
            continental.replace("1250,5;1300", "1.250,50 €;1.300").replace("0,07", "7,0\u00a0%"),
            continental.replace("1300", "1\u202f300").replace("-", "\u2212"),
            PLAIN.replace("-0.005", "(0.5%)"),
            'Book "A", by type,,\n\n' + PLAIN.replace("\n", ",,\n,,,\n\n"),
            PLAIN.replace("1250.5,1300,0.07,0.2", '"$1,250.50","1,300",7%,2E-1'),
            "\n".join(",".join(reversed(line.split(","))) for line in PLAIN.splitlines()),
        ]:
            with self.subTest(text=text):
                self.assertEqual(results(text), expected)

    def test_bad_files_are_refused_with_the_place(self):
        for text, words in [
            (PLAIN.replace("1300", "abc"), 'in.csv: row 2, column strike: "abc" is not a number'),
            ("Title\n\n" + PLAIN.replace("0.35", ""), "row 5, column volatility: a value is needed"),
            (PLAIN.replace("0.35", "nan"), "row 3, column volatility"),
            (PLAIN.replace("0.35", "-0.35"), "row 3, column volatility"),
            (PLAIN.replace("0.07", "7"), "write 7%"),
            (PLAIN.replace("0.07", "-1"), "write -1%"),
            (PLAIN.replace("-0.005", "(-0.005)"), "is not a number"),
            (f"{HEADER}\ncall,1,1,0,0.2,1,$0.10", 'column dividend: "$0.10" is an amount'),
            (f'{HEADER},note\ncall,1,1,0,0.2,1,,,,,"a\nput,1,1,0,0.2,1,,,,,"b"', "row 2: a quote is never closed"),
            (PLAIN.replace("90", "0"), 'row 3, column spot: "0" must be above 0'),
            (PLAIN.replace("90", "90%"), "cannot be a percentage"),
            (PLAIN.replace("90", '"1,23,4"'), "is not a number"),
            (PLAIN.replace("put", "pot"), "row 3, column type"),
            (PLAIN.replace("0.07", "0,07"), "row 2 has 7 cells"),
            (PLAIN.replace("put", '"put'), "row 3: a quote is never closed"),
            (PLAIN.replace("years", "days"), "no column years"),
            (PLAIN.replace("years", "years,Spot"), "two columns are named spot"),
            ("type;spot;strike;rate;volatility;years\ncall;1.250;1300;5%;20%;1", "decimals or thousands"),
            (f"{HEADER}\ncall,1,1,0,0.2,1,,up-and-in", "row 2, column barrier"),
            (f"{HEADER}\ncall,1,1,0,0.2,1,,,2", "needs a style"),
            (f"{HEADER}\ncall,1,1,0,0.2,1,,european,2", "row 2, column barrier"),
            (f"{HEADER}\ncall,1,1,0,0.2,1,,asian,2,10", "row 2, column barrier"),
            (f"{HEADER}\ncall,1,1,0,0.2,1,,asian", "row 2, column steps: a value is needed"),
            (PLAIN.replace("-0.005", "-0.75"), "write -0.75% or, if that is meant, -75%"),
            (f"{HEADER}\ncall,1,1,0,0.2,1,0.5", "write 0.5%"),
            (f"{HEADER},Dividend Yield\ncall,1,1,0,0.2,1", "two columns are named dividend"),
            (f"{HEADER}\ncall,1,1,0,0.2,1,,american", "row 2, column style"),
            (f"{HEADER}\ncall,1,1,0,0.2,1,,asian,,2.5", "whole number"),
            (f"{HEADER}\ncall,1,1,0,0.2,1,,,,many", "row 2, column steps"),
            (f"{HEADER}\ncall,1,1,0,0.2,1,,asian,,1e9", "from 1 to 100000"),
            (f"{HEADER}\nput,1,1,0,0.2,1\ncall,1e12,1,0,0.2,100,-90%", "row 3: this option's payoff overflows"),
            (HEADER, "no options"),
            ("", "no header"),
            (PLAIN.encode("utf-16"), "UTF-8"),
        ]:
            with self.subTest(text=text):
                self.write(text)
                self.fails("price", "in.csv", "--devices", "cpu", "--paths", 100, "-o", "out.csv", saying=words)

    def test_bad_names_are_refused(self):
        self.write(PLAIN)
        self.fails("price", "absent.csv", "--devices", "cpu", saying="cannot read absent.csv")
        self.fails("price", ".", "--devices", "cpu", saying="cannot read .")
        self.fails("price", "/dev/zero", "--devices", "cpu", saying="larger than 64")
        self.fails("price", "in.csv", "--devices", "cpu", "-o", "./in.csv", saying="would replace")

    def test_extra_columns_pass_through_as_text(self):
        notes = ["007", 'a "b", c\nd', "=1+1", "+A1", "-2+3", "@SUM(A1)", "-1.5", "é", "-5E-03", "-0,5 %", "-$5", "-"]
        text = io.StringIO()
        rows = [["put", 1, 1, -0.01, 0.2, 1, note, 3] for note in notes]
        csv.writer(text).writerows([[*HEADER.split(",")[:6], "=note", "price"], *rows])
        self.write(text.getvalue())
        options = self.prices("-o", "out.csv")
        self.assertEqual([option["extra"]["=note"] for option in options], notes)
        with (self.folder / "out.csv").open(newline="", encoding="utf-8") as file:
            written = list(csv.DictReader(file))
        safe = [*notes[:2], *("'" + note for note in notes[2:6]), *notes[6:]]
        self.assertEqual([row["'=note"] for row in written], safe)
        self.assertEqual((written[0]["rate"], written[0]["input_price"]), ("-0.01", "3"))
        self.assertEqual(float(written[0]["price"]), options[0]["price"])
        table = self.succeeds("price", "in.csv", "--devices", "cpu", "--paths", 100).stdout.splitlines()
        self.assertEqual(len(table), 1 + len(notes))
        self.assertIn('a "b", c d', table[2])

    def test_names_clash_in_any_case(self):
        names = "Price,INPUT_PRICE,Standard Error,note,note"
        self.write(f"type,spot,strike,rate,volatility,years,{names}\nput,1,1,0,0.2,1,a,b,c,d,e")
        (option,) = self.prices("-o", "out.csv")
        self.assertEqual(option["extra"], dict(zip([*names.split(",")[:4], "note (column 11)"], "abcde", strict=True)))
        header = (self.folder / "out.csv").read_text().splitlines()[0].split(",")
        self.assertEqual(header[6:9], ["input_input_Price", "INPUT_PRICE", "input_Standard Error"])

    def test_standard_output_is_no_output_file(self):
        self.write(PLAIN)
        self.fails("price", "in.csv", "--devices", "cpu", "-o", "-", saying="not standard output")
        self.assertFalse((self.folder / "-").exists())

    def test_the_output_is_saved_as_the_input_was(self):
        self.write("\ufeff" + PLAIN.replace(",", ";").replace(".", ","))
        price = self.prices("-o", "out.csv")[0]["price"]
        lines = (self.folder / "out.csv").read_text(encoding="utf-8").splitlines()
        self.assertTrue(lines[0].startswith("\ufefftype;"))
        self.assertEqual(lines[1].split(";")[6], repr(price).replace(".", ","))

    def test_semicolons_alone_mean_decimal_commas(self):
        self.write("type;spot;strike;rate;volatility;years\ncall;100;100;5%;20%;1")
        self.prices("-o", "out.csv")
        self.assertIn(";10,45058", (self.folder / "out.csv").read_text(encoding="utf-8"))

    def write_with(self, heading, cell):
        self.write(f"type,spot,strike,rate,volatility,years,{heading}\nput,9,9,0,0.2,1\ncall,100,100,5%,20%,1,{cell}")

    def test_a_dividend_yield_is_read(self):
        for heading in ("Dividend Yield", "dividend_yield", "DividendYield", "Div yield"):
            self.write_with(heading, "4%")
            self.assertAlmostEqual(self.prices()[1]["closed_form"], 8.1026, places=4)

    def test_a_term_that_is_not_priced_is_refused(self):
        for heading, cell in [
            ("rebate", 3),
            ("exercise", "american"),
            ("IsAmerican", "TRUE"),
            ("Option style", "asian"),
            ("Product", "Digital call"),
            ("Dividends (USD)", 2),
            ("Barrier2", 120),
            ("KO level", 120),
            ("Foreign rate", "1%"),
            ("Cost of carry", 0),
            ("Expiry", "2031-01-17"),
            ("Time steps", 4),
            ("Asian", "yes"),
            ("is_european", "false"),
            ("ExType", "A"),
            ("rf", "3%"),
            ("Avg", "arithmetic"),
            ("Category", "American"),
            ("Product", "down-and-out"),
            ("Product", "KO call"),
            ("Put/Call", "put"),
            ("Underlying type", "future"),
            ("divrate", 0.03),
            ("r_f", 0.03),
            ("foreign", 0.03),
            ("option_type", "A"),
            ("option_type", 0),
            ("flavor", "american"),
            ("right", "put"),
            ("is_call", "no"),
            ("product", "straddle"),
            ("model", "Bachelier"),
            ("H", 120),
            ("股息", 2),
        ]:
            with self.subTest(heading=heading):
                self.write_with(heading, cell)
                self.fails("price", "in.csv", "--devices", "cpu", saying=f'row 3, column {heading}: "{cell}" may be')

    def test_another_column_must_agree_with_the_style(self):
        for terms, heading, agrees, contradicts in [
            ("asian,,4", "Averaging", "asian", "continuous"),
            ("asian,,4", "Product", "Arithmetic Asian", "Geometric Asian"),
            ("down-and-out,90,", "Monitoring", "continuous", "daily"),
            ("down-and-out,90,", "Product", "Down-and-out call", "Down-and-in call"),
            ("down-and-out,90,", "Product", "KnockOut", "Double knock-out"),
            ("up-and-in,120,", "Product", "up & in", "KO"),
        ]:
            with self.subTest(contradicts):
                start = f"type,spot,strike,rate,volatility,years,style,barrier,steps,{heading}\n"
                start += f"call,100,100,5%,20%,1,{terms},"
                self.write(start + agrees)
                self.succeeds("price", "in.csv", "--devices", "cpu", "--paths", 100_000)
                self.write(start + contradicts)
                self.fails("price", "in.csv", "--devices", "cpu", saying=f'column {heading}: "{contradicts}" may be')

    def test_labels_and_terms_that_change_nothing_pass_through(self):
        for heading, cell in [
            ("desk", "American"),
            ("Division", "Rates"),
            ("Volume", 3),
            ("Trade ID", "T-7"),
            ("Note: expiry", "2031-01-17"),
            ("rebate", "0.00"),
            ("Exercise", "European"),
            ("Knock-out", "none"),
            ("is_european", "true"),
            ("Asset class", "equity"),
            ("Market price", 9.5),
            ("right", "C"),
            ("Product", "Vanilla call"),
        ]:
            with self.subTest(heading=heading):
                self.write_with(heading, cell)
                option = self.prices()[1]
                self.assertEqual(option["extra"], {heading: str(cell)})
                self.assertAlmostEqual(option["closed_form"], 10.4506, places=4)

    def test_an_interrupt_leaves_no_output(self):
        self.write(PLAIN)
        process = self.start("price", "in.csv", "--devices", "cpu", "--paths", "1e15", "-o", "out.csv")
        while len(list(self.folder.iterdir())) == 1 and process.poll() is None:
            time.sleep(0.01)
        process.send_signal(signal.SIGINT)
        self.assertEqual(process.wait(timeout=60), 130)
        self.assertEqual([path.name for path in self.folder.iterdir()], ["in.csv"])


class Programs(Price):
    def output_of(self, name, *arguments, launcher=()):
        words = [str(word) for word in (*launcher, os.environ[name], *arguments)]
        result = subprocess.run(words, capture_output=True, text=True, timeout=200, check=False)
        self.assertEqual(result.returncode, 0, result)
        return result.stdout

    def test_the_example(self):
        def call(forward, strike, deviation):
            score = math.log(forward / strike) / deviation
            chance = statistics.NormalDist().cdf
            return forward * chance(score + deviation / 2) - strike * chance(score - deviation / 2)

        value = 0  # given the first stock, it is half of a call on the second
        for first in (step / 100 for step in range(-800, 800)):
            strike = max(200 - 100 * math.exp(0.2 * first - 0.02), 1e-9)
            excess = max(100 * math.exp(0.2 * first - 0.02) - 200, 0)
            given = call(100 * math.exp(0.1 * first - 0.005), strike, 0.2 * math.sqrt(0.75)) + excess
            value += given / 2 * statistics.NormalDist().pdf(first) / 100
        _, mean, _, error = self.output_of("BASKET", "cpu/2").splitlines()[-1].split()
        self.assertAlmostEqual(float(mean), value, delta=4 * float(error))

    @unittest.skipUnless(os.environ.get("MPIEXEC"), "built without MPI")
    def test_ranks_give_the_same_bits(self):
        self.write_rows([*random_rows(12), *KNOWN])
        self.assertEqual(self.prices(paths=50_000, launcher=mpirun(3)), self.prices(paths=50_000))
        cases = "--gtest_filter=Cpu*Extended*:Cpu*RunUntil*:Cpu*NotFinite*:Cpu*Stopped*:*BadArguments"
        self.assertEqual(self.output_of("TEST_MONTECARLO", cases, launcher=mpirun(2)).count(" OK ]"), 10)

    @unittest.skipUnless(os.environ.get("MPIEXEC"), "built without MPI")
    def test_a_bad_file_ends_every_rank(self):
        self.write(PLAIN.replace("1300", "abc"))
        result = self.outcome("price", "in.csv", "--devices", "cpu", launcher=mpirun(2))
        self.assertEqual(result.returncode, 2)
        self.assertIn("row 2, column strike", result.stderr)
