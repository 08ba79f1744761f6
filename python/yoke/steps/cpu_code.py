"""Writes a kernel as LLVM's IR: a function over one row, which takes the library's `Row`.

The code is written for whole vectors, so it needs no optimiser and compiles in milliseconds. The ends of a row go
through a second copy of it with masked loads and stores, which also lets the middle start on a cache line.
"""

from yoke._core import Role
from yoke.steps.graph import DType
from yoke.steps.kernel import TABLE_LENGTH, Instruction, Kernel

_VECTOR_BYTES = 64
_WIDTH, _FIRST, _STEP, _OPERANDS = 0, 1, 4, 5  # the words of a Row
_INTRINSICS = {"sqrt", "fabs", "floor", "ceil", "trunc", "rint", "copysign"}
_COMPARISONS = {
    "lt": ("olt", "slt", "ult"),
    "le": ("ole", "sle", "ule"),
    "eq": ("oeq", "eq", "eq"),
    "ne": ("une", "ne", "ne"),
}
_ARITHMETIC = {
    **{op: (f"f{op}", op, op) for op in ("add", "sub", "mul", "and", "or", "xor", "shl")},
    **{op: (f"f{op}", f"s{op}", f"u{op}") for op in ("div", "rem")},
    "shr": ("", "ashr", "lshr"),
}

_OUTLINE = """define void @{name}(ptr %row) #0 {{
entry:
{entry}
  %is_long = icmp sge i64 {width}, {long_row}
  %head = select i1 %is_long, i64 {unaligned}, i64 0
  br label %next
next:
  %at = phi i64 [0, %entry], [%after_whole, %whole], [%after_part, %part]
  %left = sub i64 {width}, %at
  %is_done = icmp sle i64 %left, 0
  br i1 %is_done, label %done, label %choose
choose:
  %in_head = icmp slt i64 %at, %head
  %count = select i1 %in_head, i64 %head, i64 %left
  %is_whole = icmp sge i64 %count, {lanes}
  %last_start = sub i64 {width}, {lanes}
  br i1 %is_whole, label %whole, label %part
whole:
  %x = phi i64 [%at, %choose], [%after_whole, %whole]
{whole}
  %after_whole = add nsw i64 %x, {lanes}
  %goes_on = icmp sle i64 %after_whole, %last_start
  br i1 %goes_on, label %whole, label %next
part:
{part}
  %after_part = add i64 %at, %count
  br label %next
done:
  ret void
}}
{declarations}
attributes #0 = {{ nounwind "min-legal-vector-width"="512" "prefer-vector-width"="512" }}
"""


def _stored_type(dtype: DType) -> str:
    return f"i{8 * dtype.itemsize}" if dtype.kind != "f" else "float" if dtype.itemsize == 4 else "double"


def _type(dtype: DType) -> str:
    return "i1" if dtype.kind == "b" else _stored_type(dtype)


def _by_kind(choices: tuple[str, str, str], dtype: DType) -> str:
    return choices["fi".index(dtype.kind) if dtype.kind in "fi" else 2]


def _conversion(source: DType, target: DType) -> str:
    if source.kind == "f":
        return _by_kind(("fpext" if target.itemsize == 8 else "fptrunc", "fptosi", "fptoui"), target)
    if target.kind == "f":
        return "sitofp" if source.kind == "i" else "uitofp"
    if source.kind == "b" or source.itemsize < target.itemsize:
        return "sext" if source.kind == "i" else "zext"
    return "trunc" if source.itemsize > target.itemsize else "bitcast"


class _Writer:
    def __init__(self, kernel: Kernel) -> None:
        self._kernel = kernel
        self._lanes = _VECTOR_BYTES // max(instruction.dtype.itemsize for instruction in kernel.instructions)
        self._lines: list[str] = []
        self._count = 0
        self._declarations: set[str] = set()
        self._invariants: dict[int, str] = {}  # the instructions that are the same along a row
        self._starts: dict[int, str] = {}  # for the others' leaves: their address, or index, at the row's first cell
        self._x = self._mask = ""

    def function(self, name: str) -> str:
        kernel = self._kernel
        for number, instruction in enumerate(kernel.instructions):
            if not instruction.operands:
                self._prepare_leaf(number, instruction)
            elif all(operand in self._invariants for operand in instruction.operands):
                self._invariants[number] = self._operation(instruction, self._invariants)
        targets = [self._word(_OPERANDS + 3 * position, "ptr") for position, _ in kernel.results]
        address = self._emit(f"ptrtoint ptr {targets[0]} to i64")
        cells = self._emit(f"udiv i64 {address}, {kernel.operands[kernel.results[0][0]].dtype.itemsize}")
        unaligned = self._emit(f"and i64 {self._emit(f'sub i64 0, {cells}')}, {self._lanes - 1}")
        width = self._word(_WIDTH)
        entry = self._take_lines()
        whole = self._body("%x", targets)
        self._mask = self._emit(f"icmp ult {self._vector('i8')} {self._ramp('i8')}, {self._count_as_bytes()}")
        part = self._body("%at", targets)
        return _OUTLINE.format(
            name=name,
            entry=entry,
            whole=whole,
            part=part,
            width=width,
            unaligned=unaligned,
            lanes=self._lanes,
            long_row=6 * self._lanes,
            declarations="\n".join(sorted(self._declarations)),
        )

    def _count_as_bytes(self) -> str:
        return self._splat("i8", self._emit("trunc i64 %count to i8"))

    def _emit(self, text: str) -> str:
        self._count += 1
        self._lines.append(f"  %v{self._count} = {text}")
        return f"%v{self._count}"

    def _take_lines(self) -> str:
        text, self._lines = "\n".join(self._lines), []
        return text

    def _vector(self, element: str) -> str:
        return f"<{self._lanes} x {element}>"

    def _suffix(self, element: str) -> str:
        return f"v{self._lanes}{ {'float': 'f32', 'double': 'f64'}.get(element, element) }"

    def _ramp(self, element: str) -> str:
        return f"<{', '.join(f'{element} {lane}' for lane in range(self._lanes))}>"

    def _splat(self, element: str, scalar: str) -> str:
        vector = self._vector(element)
        first = self._emit(f"insertelement {vector} poison, {element} {scalar}, i32 0")
        return self._emit(f"shufflevector {vector} {first}, {vector} poison, {self._vector('i32')} zeroinitializer")

    def _call(self, result: str, name: str, *arguments: tuple[str, str]) -> str:
        self._declarations.add(f"declare {result} @{name}({', '.join(kind for kind, _ in arguments)})")
        return f"call {result} @{name}({', '.join(f'{kind} {value}' for kind, value in arguments)})"

    def _moved(self, element: str, pointer: str, cells: str | int) -> str:
        return self._emit(f"getelementptr {element}, ptr {pointer}, i64 {cells}")

    def _word(self, number: int, kind: str = "i64") -> str:
        return self._emit(f"load {kind}, ptr {self._moved('i64', '%row', number)}")

    def _from_memory(self, dtype: DType, vector: str) -> str:
        return self._emit(f"icmp ne {self._vector('i8')} {vector}, zeroinitializer") if dtype.kind == "b" else vector

    def _prepare_leaf(self, number: int, instruction: Instruction) -> None:
        op, dtype, _, detail = instruction
        element, dimensions = _stored_type(dtype), self._kernel.dimensions
        if op == "literal":
            scalar = self._emit(f"bitcast i{8 * dtype.itemsize} {detail} to {element}")
            self._invariants[number] = self._from_memory(dtype, self._splat(element, scalar))
            return
        position, *rest = detail
        operand = self._kernel.operands[position]
        axis = rest[0] if op == "index" else operand.axis
        index = self._word(_FIRST + 3 - dimensions + axis) if op in ("index", "profile") else ""
        start = index if op == "index" else self._word(_OPERANDS + 3 * position, "ptr")
        if op == "load":
            start = self._moved(element, start, rest[0][-1])
            for word, distance in enumerate(reversed(rest[0][:-1]), _OPERANDS + 3 * position + 1):
                start = self._moved(element, start, self._emit(f"mul i64 {self._word(word)}, {distance}"))
        elif op == "profile":
            start = self._moved(element, start, index)
        elif op == "number":
            start = self._moved("i8", start, sum(member.itemsize for member in operand.members[: rest[0]]))
        elif op == "table":
            step = self._emit(f"and i64 {self._word(_STEP)}, {TABLE_LENGTH - 1}")
            start = self._moved(element, self._emit(f"load ptr, ptr {start}"), step)
        if op == "load" or (index and axis == dimensions - 1):
            self._starts[number] = start
        else:
            scalar = start if op == "index" else self._emit(f"load {element}, ptr {start}")
            self._invariants[number] = self._from_memory(dtype, self._splat(element, scalar))

    def _body(self, x: str, targets: list[str]) -> str:
        values = dict(self._invariants)
        for number, instruction in enumerate(self._kernel.instructions):
            if instruction.op == "index" and number in self._starts:
                first = self._splat("i64", self._emit(f"add i64 {self._starts[number]}, {x}"))
                values[number] = self._emit(f"add {self._vector('i64')} {first}, {self._ramp('i64')}")
            elif number in self._starts:
                values[number] = self._load(instruction.dtype, self._starts[number], x)
            elif number not in values:
                values[number] = self._operation(instruction, values)
        for (position, number), target in zip(self._kernel.results, targets, strict=True):
            operand = self._kernel.operands[position]
            element = "double" if operand.role == Role.reduction else _stored_type(operand.dtype)
            value = values[number]
            if (own := _type(operand.dtype)) != element:
                widening = "zext" if own == "i1" else "fpext"
                value = self._emit(f"{widening} {self._vector(own)} {value} to {self._vector(element)}")
            if operand.squares:
                value = self._emit(f"fmul {self._vector(element)} {value}, {value}")
            self._store(element, value, self._moved(element, target, x))
        return self._take_lines()

    def _load(self, dtype: DType, start: str, x: str) -> str:
        element = _stored_type(dtype)
        vector, address = self._vector(element), self._moved(element, start, x)
        if not self._mask:
            return self._from_memory(dtype, self._emit(f"load {vector}, ptr {address}, align 1"))
        arguments = ("ptr", address), ("i32", "1"), (self._vector("i1"), self._mask), (vector, "zeroinitializer")
        name = f"llvm.masked.load.{self._suffix(element)}.p0"
        return self._from_memory(dtype, self._emit(self._call(vector, name, *arguments)))

    def _store(self, element: str, value: str, address: str) -> None:
        vector = self._vector(element)
        if not self._mask:
            self._lines.append(f"  store {vector} {value}, ptr {address}, align 1")
            return
        arguments = (vector, value), ("ptr", address), ("i32", "1"), (self._vector("i1"), self._mask)
        self._lines.append(f"  {self._call('void', f'llvm.masked.store.{self._suffix(element)}.p0', *arguments)}")

    def _operation(self, instruction: Instruction, values: dict[int, str]) -> str:
        op, dtype, operands, detail = instruction
        source = self._kernel.instructions[operands[-1]].dtype
        taken, made = self._vector(_type(source)), self._vector(_type(dtype))
        first, *others = names = [values[operand] for operand in operands]
        if op in _ARITHMETIC:
            return self._emit(f"{_by_kind(_ARITHMETIC[op], dtype)} {made} {first}, {others[0]}")
        if op in _COMPARISONS:
            compare = "fcmp" if source.kind == "f" else "icmp"
            return self._emit(f"{compare} {_by_kind(_COMPARISONS[op], source)} {taken} {first}, {others[0]}")
        if op in ("cast", "bitcast"):
            return self._emit(f"{_conversion(source, dtype) if op == 'cast' else op} {taken} {first} to {made}")
        if op == "select":
            return self._emit(f"select {self._vector('i1')} {first}, {made} {others[0]}, {made} {others[1]}")
        if op == "neg":
            return self._emit(f"fneg {made} {first}")
        if detail in _INTRINSICS:
            name = f"llvm.{detail}.{self._suffix(_type(dtype))}"
            return self._emit(self._call(made, name, *((made, each) for each in names)))
        return self._lane_by_lane(detail + "f" * (dtype.itemsize == 4), _type(dtype), names)

    def _lane_by_lane(self, function: str, element: str, operands: list[str]) -> str:
        vector, result = self._vector(element), "poison"
        for lane in range(self._lanes):
            scalars = [(element, self._emit(f"extractelement {vector} {each}, i32 {lane}")) for each in operands]
            scalar = self._emit(self._call(element, function, *scalars))
            result = self._emit(f"insertelement {vector} {result}, {element} {scalar}, i32 {lane}")
        return result


def source_of(kernel: Kernel, name: str) -> str:
    """A module that defines the row function under that name."""
    return _Writer(kernel).function(name)
