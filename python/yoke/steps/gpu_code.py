"""Writes a kernel as the C++ functor that a user would, for NVRTC to build the library's own GPU kernels around."""

from yoke._core import ReduceOp, Role
from yoke.steps.graph import DType
from yoke.steps.kernel import TABLE_LENGTH, Instruction, Kernel, Operand

_INTEGERS = {1: "char", 2: "short", 4: "int", 8: "long"}
_OPERATORS = {"add": "+", "sub": "-", "mul": "*", "div": "/", "rem": "%", "and": "&", "or": "|", "xor": "^"}
_OPERATORS |= {"shl": "<<", "shr": ">>", "lt": "<", "le": "<=", "eq": "==", "ne": "!="}
_REDUCERS = {ReduceOp.sum: "Sum", ReduceOp.min: "Min", ReduceOp.max: "Max"}


def _stored_type(dtype: DType) -> str:
    if dtype.kind == "f":
        return "float" if dtype.itemsize == 4 else "double"
    return f"{'signed' if dtype.kind == 'i' else 'unsigned'} {_INTEGERS[dtype.itemsize]}"


def _type(dtype: DType) -> str:
    return "bool" if dtype.kind == "b" else _stored_type(dtype)


def _declaration(operand: Operand, dimensions: int) -> tuple[str, str]:
    """The parameter's type, and the Operand that describes it."""
    role, cell = operand.role, _stored_type(operand.dtype)
    parameter, rest = cell, ""
    if role == Role.neighbours:
        ranges = ", ".join(f"Offsets<{low}, {high}>" for low, high in zip(operand.low, operand.high, strict=True))
        form = f"EachAxis<{str(operand.corners).lower()}, {ranges}>"
        parameter, rest = f"Neighbours<{cell}, {form}>", f", {form}"
    elif role in (Role.update, Role.out, Role.next):
        parameter = f"{cell}&" if role == Role.update else f"Out<{cell}>"
    elif role == Role.parameter:
        parameter = cell = "Numbers" if operand.members else f"const {cell}*"
    elif role in (Role.index, Role.step):
        parameter = cell = f"Index<{dimensions}>" if role == Role.index else "StepNumber"
    elif role == Role.profile:
        rest = f", AllAxes<0, false>, {operand.axis}"
    elif role == Role.reduction:
        parameter, rest = f"{_REDUCERS[operand.op]}<{cell}>", f", AllAxes<0, false>, int(ReduceOp::{operand.op.name})"
    return parameter, f"Operand<Role::{role.name}, {parameter}, {cell}{rest}>"


def _leaf(instruction: Instruction, kernel: Kernel) -> str:
    op, dtype, _, detail = instruction
    if op == "literal":
        return f"__builtin_bit_cast({_stored_type(dtype)}, (unsigned {_INTEGERS[dtype.itemsize]}){detail:#x}UL)"
    name = f"a{detail[0]}"
    if op == "load" and kernel.operands[detail[0]].role == Role.neighbours:
        return f"{name}({', '.join(map(str, (0, 0, *detail[1])[-3:]))})"
    if op == "table":
        return f"{name}[a{detail[1]}.value & {TABLE_LENGTH - 1}]"
    return f"{name}.n{detail[1]}" if op == "number" else f"{name}[{detail[1]}]" if op == "index" else name


def _expression(instruction: Instruction, kernel: Kernel) -> str:
    op, dtype, operands, detail = instruction
    names = [f"v{operand}" for operand in operands]
    if not operands:
        return _leaf(instruction, kernel)
    if op in ("add", "sub", "mul", "shl") and dtype.kind != "f":  # only unsigned integers wrap
        names = [f"(unsigned {'long' if dtype.itemsize == 8 else 'int'}){name}" for name in names]
    if op in _OPERATORS:
        return f" {_OPERATORS[op]} ".join(names)
    if op == "call":
        return f"::{detail}{'f' * (dtype.itemsize == 4)}({', '.join(names)})"
    forms = {
        "neg": "-{}",
        "select": "{} ? {} : {}",
        "cast": "{}",
        "bitcast": f"__builtin_bit_cast({_type(dtype)}, {{}})",
    }
    return forms[op].format(*names)


def source_of(kernel: Kernel) -> str:
    """Defines the functor, and `P`, its Program. None of the user's text is in it."""
    members = [member for operand in kernel.operands for member in operand.members]
    parameters, operands = zip(*(_declaration(each, kernel.dimensions) for each in kernel.operands), strict=True)
    signature = ", ".join(f"{parameter} a{position}" for position, parameter in enumerate(parameters))
    body = [
        f"const auto v{number} = ({_type(instruction.dtype)})({_expression(instruction, kernel)});"
        for number, instruction in enumerate(kernel.instructions)
    ]
    for position, number in kernel.results:
        operand = kernel.operands[position]
        if operand.role == Role.reduction:
            body.append(f"a{position}.{'add_square' if operand.squares else 'add'}(v{number});")
        else:
            body.append(f"a{position} = v{number};")
    return "\n".join(
        [
            "struct alignas(8) Numbers {",
            *(f"  {_stored_type(dtype)} n{number};" for number, dtype in enumerate(members)),
            "};",
            "struct Functor {",
            f"  YOKE_FUNCTION void operator()({signature}) const {{",
            *(f"    {line}" for line in body),
            "  }",
            "};",
            f"using P = Program<{kernel.dimensions}, Functor, {', '.join(operands)}>;",
        ]
    )
