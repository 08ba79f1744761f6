"""Makes the C++ reference from the public headers: their declarations and comments, without bodies or private parts.

It relies on clang-format's layout, in which a declaration starts a line and all but its closing brace is indented.
"""

import functools
import re
import textwrap
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

INCLUDE = Path(__file__).resolve().parents[2] / "include/yoke"


@dataclass(frozen=True)
class Topic:
    title: str
    guide: str  # the page that explains it
    headers: str  # patterns, in the order of reading. A header goes to the first topic that names it.


TOPICS = {
    "stencil": Topic(
        "Stencils",
        "stencils",
        "stencil/grid stencil/field stencil/stage stencil/access stencil/step stencil/* plan/domain plan/decomposition",
    ),
    "solve": Topic("The Poisson solver", "solver", "solve/*"),
    "table": Topic("Hash tables", "tables", "table/tables table/*"),
    "montecarlo": Topic("Monte Carlo", "montecarlo", "montecarlo/paths montecarlo/monte_carlo montecarlo/*"),
    "collective": Topic("Collectives and plans", "collectives", "collective/* plan/*"),
    "topology": Topic(
        "Topology and the simulator",
        "topology",
        "topology/* runtime/discover comm/link_probe diagnose/bandwidth assembly/simulation runtime/sim_options",
    ),
    "runtime": Topic("The runtime", "runtime", "assembly/devices runtime/device runtime/*"),
    "team": Topic("Teams and models", "models", "assembly/team comm/team mpi comm/* assembly/*"),
    "io": Topic("Files", "files", "io/*"),
    "tune": Topic("Tuning", "tuning", "tune/*"),
    "core": Topic("Boxes, errors and macros", "stencils", "core/box core/error core/*"),
}

# What docs/compatibility.md does not promise, and what says nothing to a reader.
PRIVATE_NAMESPACE = re.compile(
    r"^namespace (?:yoke::)?(?:detail|sim)\b.*\n(?:.*;\n}$|(?s:.*?)^}  // namespace (?:yoke::)?(?:detail|sim)\b.*)",
    re.MULTILINE,
)
SCAFFOLDING = re.compile(
    r"^(#(?!define \w+;).*|(inline )?namespace .*|}  // namespace.*|(class|struct) \w+;|static_assert.*)\n",
    re.MULTILINE,
)
HIDDEN_MEMBER = re.compile(r"detail::|\b(state|impl|untyped)\(|\bstate;|^(static_assert|friend class|using [^=]*;)")
SPECIAL_MEMBER = re.compile(r"(virtual )?~|(\w+)(& operator=)?\((const )?\2&")
HIDDEN_NAMES = {"YOKE_COMPILER_NAMESPACE", "YOKE_OUT_OF_LINE"}
NOISE = re.compile(r"\[\[nodiscard\]\] |\binline |\bfriend (?!class)| *// NOLINT.*")

STATEMENT = re.compile(
    r"""^((?:///.*\n)*)                                    # its comment
        ((?:template\ <.*\n(?:\ .*\n)*)? [^\s/}].*\n       # its first line
         (?:(?:\ .*|\{|)\n)*  (?:}.*\n)?)                   # the rest, and its closing brace""",
    re.MULTILINE | re.VERBOSE,
)


@dataclass
class Declaration:
    comment: str
    code: str
    members: list["Declaration"] = field(default_factory=list)

    @property
    def name(self) -> str:
        code = re.sub(r"^template <.*>\n(?: +requires.*\n)?", "", self.code)
        named = re.match(r"(?:class|struct|enum class|enum|using|concept|#define) (\w+)", code)
        found = named or re.search(r"(operator\S+?|~?\w+)(?:\(|\{| =|;|\[)", code)
        if not found:
            raise ValueError(f"the C++ reference cannot find the name in: {self.code}")
        return found[1]

    @property
    def is_worth_showing(self) -> bool:
        is_routine = SPECIAL_MEMBER.match(self.code) and not self.comment and "///<" not in self.code
        return not is_routine and not HIDDEN_MEMBER.search(self.code)

    @property
    def is_function(self) -> bool:
        return bool(re.match(r"(?!std::function|using )[^=/{]*\(", self.code))


def statements(text: str) -> Iterator[tuple[str, str]]:
    """Each declaration that starts in the first column, with the `///` comment above it."""
    for comment, code in STATEMENT.findall(text):
        yield re.sub(r"^/// ?", "", comment, flags=re.MULTILINE).strip("\n"), NOISE.sub("", code).strip()


def without_body(code: str) -> str:
    """Cuts a function where its initialisers or its body begin."""
    depth = 0
    has_parameters = False
    for at, letter in enumerate(code):
        depth += (letter == "(") - (letter == ")")
        has_parameters |= letter == ")"
        if depth == 0 and has_parameters and re.match(r"\s(\{|: )", code[at:]):
            return code[:at].rstrip() + ";"
        if depth == 0 and letter == ";":
            break
    return code


def parse(comment: str, code: str) -> Declaration:
    if code.startswith("#define"):
        return Declaration(comment, code.rstrip(";"))
    aggregate = re.fullmatch(r"((?:template <.*\n)?(class|struct) [^{;]*) \{\n((?s:.*))\n\};", code)
    if not aggregate:
        is_type = re.match(r"(template <.*\n)?(class|struct|enum|concept|using) ", code)
        return Declaration(comment, code if is_type else without_body(code))
    head, keyword, body = aggregate.groups()
    first = "public" if keyword == "struct" else "private"
    sections = re.findall(r"^ (\w+):\n((?s:.*?))(?=^ \w+:$|\Z)", f" {first}:\n{body}\n", re.MULTILINE)
    members = [
        parse(*statement)
        for access, section in sections
        if access == "public"
        for statement in statements(textwrap.dedent(section))
    ]
    return Declaration(comment, head, [member for member in members if member.is_worth_showing])


def read(header: Path) -> tuple[str, list[Declaration]]:
    """The header's opening comment, and what it declares."""
    text = header.read_text(encoding="utf-8")
    opening = re.match(r"#pragma once\n\n((?://.*\n)+)\n", text)
    text = PRIVATE_NAMESPACE.sub("", text)
    # Of a macro with a comment, only the name.
    text = re.sub(r"^(///.*\n)#if.*\n(#define \w+)(?s:.*?)^#endif", r"\1\2;", text, flags=re.MULTILINE)
    declarations = [parse(*each) for each in statements(SCAFFOLDING.sub("", text))]
    shown: dict[str, Declaration] = {}  # once, even if each branch of an #if has it
    for each in declarations:
        if each.name not in HIDDEN_NAMES and (each.comment or each.code not in shown):
            shown[each.code] = each
    return re.sub(r"^// ?", "", opening[1], flags=re.MULTILINE) if opening else "", list(shown.values())


def prose(comment: str) -> str:
    """Escapes the angle brackets that Markdown would take for HTML."""
    return re.sub(r"^    .*|`[^`]*`|<", lambda part: "&lt;" if part[0] == "<" else part[0], comment, flags=re.MULTILINE)


def block(lines: list[str]) -> str:
    return "```{.cpp .declaration}\n" + "\n".join(lines) + "\n```"


def member_parts(members: list[Declaration]) -> Iterator[str]:
    """A comment serves its member and that one's overloads. Members without one share a block."""
    groups: list[list[Declaration]] = []
    for member in members:
        if groups and not member.comment and (not groups[-1][0].comment or groups[-1][0].name == member.name):
            groups[-1].append(member)
        else:
            groups.append([member])
    for group in groups:
        yield block([whole(member) for member in group])
        yield prose(group[0].comment)


def whole(declaration: Declaration) -> str:
    """A struct of plain data as it is written, with its comments."""
    if not declaration.members:
        return declaration.code
    lines = []
    for member in declaration.members:
        lines += [f"/// {line}" for line in member.comment.splitlines()] + [whole(member)]
    return declaration.code + " {\n" + textwrap.indent("\n".join(lines), "  ") + "\n};"


def header_parts(header: Path) -> Iterator[str]:
    opening, declarations = read(header)
    yield f"## `{header.relative_to(INCLUDE).as_posix()}`"
    yield prose(opening)
    if "\nnamespace yoke::fast {" in header.read_text(encoding="utf-8"):
        yield "These are in namespace `yoke::fast`."
    for name in dict.fromkeys(each.name for each in declarations):
        yield f"### {name} {{#{name}}}"
        for each in (each for each in declarations if each.name == name):
            if any(member.is_function for member in each.members):
                yield from [block([each.code]), prose(each.comment)]
                yield from ['<div class="members" markdown>', *member_parts(each.members), "</div>"]
            else:
                yield from [block([whole(each)]), prose(each.comment)]


@functools.cache
def headers_by_topic() -> dict[str, list[Path]]:
    owners: dict[Path, str] = {}
    for name, topic in TOPICS.items():
        for pattern in topic.headers.split():
            for header in sorted(INCLUDE.glob(pattern + ".hpp")):
                owners.setdefault(header, name)
    experiment = INCLUDE / "stencil/experiment.hpp"
    del owners[experiment]
    unpromised = {experiment, *INCLUDE.glob("diagnose/*.hpp"), *INCLUDE.glob("draw/*.hpp")}
    if left_out := set(INCLUDE.glob("*/*.hpp")) - set(owners) - unpromised:
        raise ValueError(f"add these headers to a topic of {__file__}: {', '.join(map(str, sorted(left_out)))}")
    return {name: [header for header, owner in owners.items() if owner == name] for name in TOPICS}


def pages() -> dict[str, str]:
    made = {}
    for name, topic in TOPICS.items():
        parts = [
            f"# {topic.title}: C++ reference",
            f"From `include/yoke`. [The guide](../{topic.guide}.md) has examples.",
        ]
        for header in headers_by_topic()[name]:
            parts += header_parts(header)
        made[f"cpp/{name}.md"] = "\n\n".join(filter(None, parts))
    return made


@functools.cache
def index() -> str:
    """Every topic's names, as links."""
    parts = ["## Every name"]
    for name, topic in TOPICS.items():
        names = {each.name for header in headers_by_topic()[name] for each in read(header)[1]}
        links = (f"[`{each}`](cpp/{name}.md#{each})" for each in sorted(names, key=lambda each: (each.lower(), each)))
        parts += [f"### [{topic.title}](cpp/{name}.md)", " ".join(links)]
    return "\n\n".join(parts)
