"""Compiles kernels for a team's devices, once in a process, and keeps the machine code on disk."""

import functools
import hashlib
from collections.abc import Iterable
from typing import Any

import llvmlite.binding as llvm

from yoke import _core
from yoke.errors import Unavailable
from yoke.steps import cpu_code, gpu_code
from yoke.steps.kernel import Kernel, bytes_of

_ROW = "yoke_row"


class _HostCompiler:
    def __init__(self) -> None:
        llvm.initialize_native_target()
        llvm.initialize_native_asmprinter()
        target = llvm.Target.from_triple(llvm.get_process_triple())
        processor = {"cpu": llvm.get_host_cpu_name(), "features": llvm.get_host_cpu_features().flatten()}
        self._settings = f"LLVM {llvm.llvm_version_info} {target.triple} {processor}\n"
        self._machine = target.create_target_machine(**processor, jit=True)
        self._engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), target.create_target_machine(jit=True))

    def address_of(self, source: str) -> int:
        name = f"{_ROW}_{hashlib.sha256(source.encode()).hexdigest()}"
        if not self._engine.get_function_address(name):
            code: Any = _core.load_code(self._settings + source)
            if code is None:
                code = self._machine.emit_object(llvm.parse_assembly(source.replace(_ROW, name)))
                _core.store_code(self._settings + source, code)
            self._engine.add_object_file(llvm.ObjectFileRef.from_data(code))
            self._engine.finalize_object()
        return int(self._engine.get_function_address(name))


_host_compiler = functools.cache(_HostCompiler)


@functools.cache
def _row_function(kernel: Kernel) -> int:
    return _host_compiler().address_of(cpu_code.source_of(kernel, _ROW))


def _in_3d(offsets: tuple[int, ...]) -> list[int]:
    return [0, 0, 0, *offsets][-3:]


def kernels_for(kernel: Kernel, name: str, may_run_alone: bool, for_host: bool) -> _core.Kernels:
    """The library's kernels for `kernel`. GPU code is compiled later: by `compile_for_gpus`, or on first use."""
    operands = [
        _core.Operand(
            each.role,
            bytes_of(each, kernel.dimensions),
            _in_3d(each.low),
            _in_3d(each.high),
            each.corners,
            each.axis,
            each.op,
        )
        for each in kernel.operands
    ]
    wiring = [operand.replaced_by for operand in kernel.operands]
    row = _row_function(kernel) if for_host else 0
    narrow = any(operand.squares and operand.dtype.itemsize == 4 for operand in kernel.operands)
    return _core.make_kernels(
        name, kernel.dimensions, operands, wiring, may_run_alone, narrow, row, gpu_code.source_of(kernel)
    )


def compile_for_gpus(kernels: Iterable[_core.Kernels], architectures: Iterable[int]) -> None:
    """Compiles the kernels for each architecture, several kernels at a time."""
    for architecture in set(architectures):
        try:
            _core.compile_for_gpu(list(kernels), architecture)
        except Unavailable as error:
            advice = "pip install 'yoke-gpu[cuda]' brings its compiler, and yoke.set_devices('cpu') needs none"
            raise Unavailable(f"the step cannot be compiled for a GPU ({error}); {advice}") from None
