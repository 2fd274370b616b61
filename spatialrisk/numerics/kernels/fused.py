"""The inner loop of every kernel product, compiled for this processor.

It multiplies two blocks of rows, takes 2 to that power and sums the result against a vector, all in
vector registers. NumPy makes three passes through memory for that, and numba will not use the full
register width; this is nearly twice as fast as the first, and compiles in a tenth of a second.
"""

from __future__ import annotations

import ctypes
import threading
from functools import cache
from typing import Any

import numpy as np
from llvmlite import binding, ir

ROWS = 6  # with two vectors of columns, as many running sums as the registers hold
LOWEST_EXPONENT = -80.0  # zero for every use here, and clear of slow subnormal arithmetic
_ROUNDER = 1.5 * 2**23  # adding it leaves a float's nearest integer in its lowest bits
_FLOAT = ir.FloatType()
_INDEX = ir.IntType(64)
_BITS = ir.IntType(32)
_compiling = threading.Lock()


@cache
def _features() -> str:
    binding.initialize_native_target()
    binding.initialize_native_asmprinter()
    return binding.get_host_cpu_features().flatten()


def lanes() -> int:
    return 16 if "+avx512f" in _features() else 8 if "+avx" in _features() else 4


@cache
def _exp2_polynomial() -> np.ndarray:
    """Its coefficients from the constant upward, for powers from −½ to ½."""
    return (
        np.polynomial.Chebyshev.interpolate(np.exp2, 6, (-0.5, 0.5))
        .convert(kind=np.polynomial.Polynomial)
        .coef
    )


class _Writer:
    """Writes vector arithmetic and counted loops as LLVM instructions."""

    def __init__(self, function: ir.Function) -> None:
        self.code = ir.IRBuilder(function.append_basic_block())
        self.vector = ir.VectorType(_FLOAT, lanes())

    def constant(self, value: float, kind: ir.Type = _FLOAT) -> ir.Constant:
        return ir.Constant(ir.VectorType(kind, lanes()), [value] * lanes())

    def at(self, pointer: ir.Value, index: ir.Value | int, stride: int = 1) -> ir.Value:
        index = _INDEX(index) if isinstance(index, int) else index
        return self.code.gep(pointer, [self.code.mul(index, _INDEX(stride))])

    def slot(self, pointer: ir.Value, index: int) -> ir.Value:
        return self.code.bitcast(self.at(pointer, index, lanes()), self.vector.as_pointer())

    def load(self, pointer: ir.Value, index: int) -> ir.Value:
        return self.code.load(self.slot(pointer, index), align=4)

    def store(self, value: ir.Value, pointer: ir.Value, index: int) -> None:
        self.code.store(value, self.slot(pointer, index), align=4)

    def spread(self, pointer: ir.Value, index: int) -> ir.Value:
        one = self.code.insert_element(self.constant(0.0), self.code.load(self.at(pointer, index)), _BITS(0))
        return self.code.shuffle_vector(one, one, self.constant(0, _BITS))

    def muladd(self, left: ir.Value, right: ir.Value, total: ir.Value) -> ir.Value:
        return self.code.fadd(self.code.fmul(left, right, flags=["contract"]), total, flags=["contract"])

    def exp2(self, power: ir.Value) -> ir.Value:
        """A polynomial for the fraction, with the whole part added to the float's exponent."""
        code = self.code
        floor = self.constant(LOWEST_EXPONENT)
        bits = ir.VectorType(_BITS, lanes())
        power = code.select(code.fcmp_ordered(">", power, floor), power, floor)
        rounded = code.fadd(power, self.constant(_ROUNDER))
        fraction = code.fsub(power, code.fsub(rounded, self.constant(_ROUNDER)))
        terms = _exp2_polynomial()
        value = self.constant(float(terms[-1]))
        for term in terms[-2::-1]:
            value = self.muladd(value, fraction, self.constant(float(term)))
        whole = code.shl(code.bitcast(rounded, bits), self.constant(23, _BITS))
        return code.bitcast(code.add(code.bitcast(value, bits), whole), self.vector)

    def loop(self, count: ir.Value, carried: int, body: Any) -> list[ir.Value]:
        """Run `sums = body(step, sums)` `count` times (at least once), from `carried` zero vectors."""
        code = self.code
        before = self.code.block
        inside = code.append_basic_block()
        after = code.append_basic_block()
        code.branch(inside)
        code.position_at_end(inside)
        states = [code.phi(_INDEX), *(code.phi(self.vector) for _ in range(carried))]
        sums = body(states[0], states[1:])
        following = code.add(states[0], _INDEX(1))
        for state, first, later in zip(
            states, [_INDEX(0), *[self.constant(0.0)] * carried], [following, *sums], strict=True
        ):
            state.add_incoming(first, before)
            state.add_incoming(later, code.block)
        code.cbranch(code.icmp_signed("<", following, count), inside, after)
        code.position_at_end(after)
        return sums


def _program(both_ways: bool) -> ir.Module:
    module = ir.Module()
    kind = ir.FunctionType(ir.VoidType(), [_FLOAT.as_pointer()] * 6 + [_INDEX] * 3)
    function = ir.Function(module, kind, "accumulate")
    rows, tiles, vector, own, back, out, groups, count, width = function.args
    w = _Writer(function)
    wide = 2 * lanes()

    def group(g: ir.Value, _: list[ir.Value]) -> list[ir.Value]:
        left = w.at(rows, w.code.mul(g, width), ROWS)

        def tile(t: ir.Value, totals: list[ir.Value]) -> list[ir.Value]:
            right = w.at(tiles, w.code.mul(t, width), wide)
            totals = list(totals)

            def axis(a: ir.Value, sums: list[ir.Value]) -> list[ir.Value]:
                columns = [w.load(w.at(right, a, wide), half) for half in (0, 1)]
                values = [w.spread(w.at(left, a, ROWS), row) for row in range(ROWS)]
                return [w.muladd(values[i // 2], columns[i % 2], total) for i, total in enumerate(sums)]

            powers = w.loop(width, 2 * ROWS, axis)
            behind = w.at(back, t, wide)
            for half in (0, 1):
                weights = w.load(w.at(vector, t, wide), half)
                returned = w.load(behind, half)
                for row in range(ROWS):
                    value = w.exp2(powers[2 * row + half])
                    totals[row] = w.muladd(value, weights, totals[row])
                    returned = w.muladd(value, w.spread(w.at(own, g, ROWS), row), returned)
                if both_ways:
                    w.store(returned, behind, half)
            return totals

        for row, total in enumerate(w.loop(count, ROWS, tile)):
            w.store(total, w.at(out, g, ROWS * lanes()), row)
        return []

    w.loop(groups, 0, group)
    w.code.ret_void()
    return module


@cache
def _compiled(both_ways: bool) -> Any:
    binding.check_jit_execution()
    features = _features()
    machine = binding.Target.from_default_triple().create_target_machine(
        binding.get_host_cpu_name(), features, jit=True
    )
    engine = binding.create_mcjit_compiler(binding.parse_assembly(str(_program(both_ways))), machine)
    engine.finalize_object()
    signature = ctypes.CFUNCTYPE(None, *[ctypes.c_void_p] * 6, *[ctypes.c_int64] * 3)
    return signature(engine.get_function_address("accumulate")), engine  # the engine owns the code


@cache
def available() -> bool:
    """Whether the loop compiles and runs here. Some processors and security policies allow neither."""
    try:
        rows = packed(np.ones((1, 1)), ROWS)
        tiles = packed(np.ones((1, 1)), 2 * lanes())
        return all(np.isclose(accumulate(rows, tiles, tiles, own)[0][0], 2) for own in (None, rows))
    except (RuntimeError, OSError):
        return False


def packed(rows: np.ndarray, size: int) -> np.ndarray:
    """Rows in groups of `size`, padded with zeros, each group transposed: the loop's reading order."""
    padded = np.zeros((-(-len(rows) // size) * size, *rows.shape[1:]), np.float32)
    padded[: len(rows)] = rows
    return np.ascontiguousarray(padded.reshape(len(padded) // size, size, -1).transpose(0, 2, 1))


def accumulate(
    rows: np.ndarray, tiles: np.ndarray, vector: np.ndarray, own: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """K @ vector and, given `own`, own @ K, for K = 2^(rows · tiles). All are `packed`."""
    with _compiling:
        function = _compiled(own is not None)[0]
    out = np.empty((len(rows) * ROWS, lanes()), np.float32)
    back = np.zeros(vector.size, np.float32)
    arrays = (rows, tiles, vector, out if own is None else own, back, out)
    function(*(array.ctypes.data for array in arrays), len(rows), len(tiles), rows.shape[1])
    return out @ np.ones(lanes(), np.float32), back
