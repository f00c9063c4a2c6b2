"""Reads the kernels of a program, and the bytes that they move, from its compiled HLO text.

A kernel reads its operands and writes its results. Caches are ignored. An operand that is only
sliced counts at the size of the slices, and an array that is updated in place counts at the size
of the update.
"""

import math
import re
from collections.abc import Iterator
from typing import NamedTuple

_KERNELS = ("fusion", "custom-call", "copy", "sort")
_SLICES = ("slice", "dynamic-slice", "gather")
_COMPUTATION = re.compile(r"^(ENTRY )?%?([\w.-]+) \([^\n]*\{\n(.*?)^\}", re.MULTILINE | re.DOTALL)
_INSTRUCTION = re.compile(r"%?([\w.-]+) = (.*?[\]})]) ([a-z][\w-]*)\((.*?)\)(.*)")
_ARRAY = re.compile(r"\b(?:pred|[a-z]+(\d+)\w*)\[([\d,]*)\]")


class Kernel(NamedTuple):
    """One kernel of a program. A kernel in a loop is launched once in each iteration."""

    name: str
    launches: int
    bytes_per_launch: int


class _Instruction(NamedTuple):
    name: str
    sizes: list[int]  # The bytes of each array of the result.
    opcode: str
    operands: list[str]
    attributes: str

    def callee(self) -> str | None:
        match = re.search(r"(?:body|calls|to_apply)=%?([\w.-]+)", self.attributes)
        return match[1] if match else None


_Computation = dict[str, _Instruction]  # In the order of the text, which ends with the root.


def kernels_of(hlo: str) -> list[Kernel]:
    """Returns the kernels that one call of a program launches."""
    found = _COMPUTATION.findall(hlo)
    computations = {name: _parse(body) for _, name, body in found}

    def walk(computation: _Computation, launches: int) -> Iterator[Kernel]:
        for instruction in computation.values():
            callee = computations.get(instruction.callee() or "")
            if instruction.opcode in _KERNELS and "AllocateBuffer" not in instruction.attributes:
                yield Kernel(instruction.name, launches, _bytes(instruction, computation, callee))
            elif instruction.opcode in ("while", "call", "conditional"):
                trips = re.search(r'known_trip_count":\{"n":"(\d+)"', instruction.attributes)
                if not callee or (instruction.opcode == "while" and not trips):
                    raise ValueError(f"The launches of {instruction.name} are not fixed.")
                yield from walk(callee, launches * (int(trips[1]) if trips else 1))

    (entry,) = (name for is_entry, name, _ in found if is_entry)
    return list(walk(computations[entry], 1))


def _parse(body: str) -> _Computation:
    computation = {}
    for name, shape, opcode, operands, attributes in _INSTRUCTION.findall(body):
        sizes = [
            int(bits or 8) // 8 * math.prod(map(int, filter(None, dimensions.split(","))))
            for bits, dimensions in _ARRAY.findall(shape)
        ]
        names = re.findall(r"%([\w.-]+)", operands)
        computation[name] = _Instruction(name, sizes, opcode, names, attributes)
    return computation


def _bytes(kernel: _Instruction, caller: _Computation, fused: _Computation | None) -> int:
    if kernel.opcode == "fusion" and fused:
        parameters = [x for x in fused.values() if x.opcode == "parameter"]
        root = next(reversed(fused.values()))
        return sum(_read(x, fused) for x in parameters) + _written(root, fused)
    results = kernel.sizes
    if "__cublas" in kernel.attributes and len(results) > 1:
        results = results[:-1]  # The last result is scratch space.
    return sum(sum(caller[name].sizes) for name in kernel.operands) + sum(results)


def _read(array: _Instruction, fused: _Computation) -> int:
    """Returns how many bytes of an array a fusion reads."""
    total = 0
    for user in (x for x in fused.values() if array.name in x.operands):
        is_source = user.operands[0] == array.name
        if user.opcode == "bitcast" and user is not next(reversed(fused.values())):
            total += _read(user, fused)
        elif user.opcode in _SLICES and is_source:
            total += sum(user.sizes)
        elif not (user.opcode == "dynamic-update-slice" and is_source):
            return sum(array.sizes)
    return min(total, sum(array.sizes))


def _written(result: _Instruction, fused: _Computation) -> int:
    """Returns how many bytes a fusion writes to produce a result."""
    if result.opcode in ("tuple", "bitcast"):
        return sum(_written(fused[name], fused) for name in result.operands)
    if result.opcode == "dynamic-update-slice":
        target = fused[result.operands[0]]
        while target.opcode == "bitcast":
            target = fused[target.operands[0]]
        if target.opcode == "parameter":
            return sum(fused[result.operands[1]].sizes)
    return sum(result.sizes)
