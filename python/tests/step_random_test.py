"""Seeded random programs of slices, temporaries, rolls and loops, against NumPy."""

import os
import random

import numpy as np
import pytest

import yoke
from oracle import assert_same_bits, check, random_arrays

SEEDS = range(int(os.environ.get("YOKE_TEST_SEEDS", "20")))


class Writer:
    """Writes a function whose arrays differ in shape by a few cells."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        dimensions = self.random.choice([1, 2, 2, 3])
        self.size = [self.random.randint(9, (150, 40, 18)[dimensions - 1]) for _ in range(dimensions)]
        self.dtype = self.random.choice(["float64", "float32", "int32", "uint8"])
        spread = self.random.choice([0, 0, 2])
        self.arguments = {name: [n + self.random.randint(0, spread) for n in self.size] for name in "abc"}
        self.shapes = dict(self.arguments)

    def region(self):
        """For each axis a count and a step, or None for a single index."""
        choices = [
            [(n, 1)] * 3 + [(n - self.random.randint(1, 4), 1)] * 5 + [(2, 1), (n // 2 - 1, 2), None] for n in self.size
        ]
        return [self.random.choice(each) for each in choices]

    def cells(self, name, region):
        parts = []
        for length, part in zip(self.shapes[name], region, strict=True):
            count, step = part or (1, 1)
            room = length - (count - 1) * step - 1
            start = self.random.choice([0, room, min(room, 1), self.random.randint(0, room)])
            if part is None:
                parts.append(str(start))
            elif count == 2 and self.random.random() < 0.3:
                parts.append(f"{start + 1}:{start - 1 if start else ''}:-1")
            else:
                parts.append(f"{start}:{start + count * step - step + 1}:{step}")
        return f"{name}[{', '.join(parts)}]"

    def expression(self, region, depth):
        counts = [part[0] for part in region if part]
        kind = self.random.random()
        if depth == 0 or kind < 0.15:
            return self.cells(self.random.choice(list(self.shapes)), region)
        a, b = (self.expression(region, depth - 1) for _ in range(2))
        forms = [f"({a} + {b})", f"({a} - {b})", f"({a} * 3 - {b})", f"np.where({a} > {b}, {a}, t % 3)", f"({a} + t)"]
        forms += [f"({a} - {b}.max())"] * (kind > 0.9)
        if counts:
            axis = self.random.randrange(len(counts))
            forms.append(f"np.roll({a}, {self.random.choice([1, -1, 2, -3])}, {axis})")
        if counts and len(self.size) > 1:
            forms.append(f"({a} + x[:{counts[axis]}{', None' * (len(counts) - 1 - axis)}])")
        return self.random.choice(forms)

    def statements(self, count, may_loop=True):
        lines = []
        for _ in range(count):
            kind, region, name = self.random.random(), self.region(), self.random.choice(list(self.shapes))
            if kind < 0.1 and may_loop:
                body = self.statements(self.random.randint(1, 2), may_loop=False)
                lines += [f"for _ in range({self.random.randint(2, 6)}):", *(f"    {line}" for line in body)]
            elif kind < 0.35:
                new = self.random.choice("pq")
                whole = self.expression([(n, 1) for n in self.size], 2)
                lines.append(f"{new} = {self.random.choice([f'{whole}.copy()', whole, f'np.ones_like({whole})'])}")
                self.shapes[new] = self.size
            elif kind < 0.38:
                padded = f"np.pad({self.cells(name, [(n, 1) for n in self.size])}, 1, 'edge')"
                lines += [f"q = {padded}[{'2:, ' * len(self.size)}]", f"p = np.zeros({self.size}, a.dtype)"]
                self.shapes |= dict.fromkeys("pq", self.size)
            elif kind < 0.48:
                lines.append(f"{name}[...] = {name} * 3 + 1" if kind < 0.43 else f"{name} -= np.roll({name}, 1, 0)")
            else:
                operator = self.random.choice(["=", "=", "+=", "-="])
                lines.append(f"{self.cells(name, region)} {operator} {self.expression(region, 2)}")
        return lines

    def source(self):
        lines = self.statements(self.random.randint(2, 6))
        last = self.random.choice(list(self.shapes))
        return "\n    ".join(["def program(a, b, c, x, t):", *lines, f"return {last}.min(), {last}[1:] + 1"])


@pytest.mark.parametrize("seed", SEEDS)
def test_a_random_program_has_numpys_bits(team, seed):
    writer = Writer(1000 * team.size + seed)
    source, names = writer.source(), {"np": np}
    exec(source, names)
    arrays = random_arrays(*writer.arguments.values(), max(writer.size), dtype=writer.dtype, seed=seed)
    actual, expected = check(names["program"], *arrays, yoke.step_number, steps=4, depth=seed % 4, note=source)
    assert actual[0] == expected[0], source
    assert_same_bits(actual[1], expected[1], source)
