"""Gives the Python reference the names and docstrings of `yoke._core`, from its C++ source and so without a build."""

import ast
import re
import textwrap
from pathlib import Path

import griffe

SOURCES = Path(__file__).resolve().parents[2] / "python/src"
STRING = r'"(?:[^"\\\n]|\\.)*"'
BINDING = re.compile(
    r'(?:(?P<kind>nb::class_<.*?>\(module, |module\.def\(|\.def\w*\()\s*"(?P<name>\w+)")'
    r"(?P<rest>.*?)(?=\n\s*(?:\.def|module\.def|nb::class_)|\n}|\Z)",
    re.DOTALL,
)
PARAMETER = re.compile(rf'"(\w+)"_a(?: = ({STRING}|nb::\w+\(\)|[\w.-]+))?|nb::kw_only')
DEFAULTS = {"nb::none()": "None", "nb::tuple()": "()", "true": "True", "false": "False"}


def parameters_of(binding: str) -> list[str]:
    return [
        f"{name}={DEFAULTS.get(default, default)}" if default else name or "*"
        for name, default in PARAMETER.findall(binding)
    ]


def stub_of(source: str) -> str:
    """Python's declarations of the bindings whose last argument is a docstring."""
    lines = []
    in_documented_class = False
    for kind, name, rest in BINDING.findall(source):
        last = re.search(rf",\s*((?:{STRING}\s*)+)\);?\s*$", rest)
        body = last and f":\n    {ast.literal_eval(f'({last[1]})')!r}"
        if kind.startswith("nb::class_"):
            in_documented_class = bool(body)
            lines += [f"class {name}{body}"] if body else []
        elif body and kind.startswith("module"):
            lines.append(f"def {name}({', '.join(parameters_of(rest))}){body}")
        elif body and in_documented_class:
            decorator = {".def(": "", ".def_static(": "@staticmethod\n"}.get(kind, "@property\n")
            parameters = ["self"] * ("static" not in kind) + parameters_of(rest)
            lines.append(textwrap.indent(f"{decorator}def {name}({', '.join(parameters)}){body}", "    "))
    return "\n".join(lines)


class Bindings(griffe.Extension):  # type: ignore[misc]
    def on_module_members(self, *, mod: griffe.Module, **_: object) -> None:
        if mod.path == "yoke":
            stub = "\n".join(stub_of(file.read_text(encoding="utf-8")) for file in sorted(SOURCES.glob("*.cpp")))
            core = griffe.visit("_core", SOURCES / "_core.pyi", stub, parent=mod, docstring_parser="google")
            mod.set_member("_core", core)
