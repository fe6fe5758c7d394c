"""Vector code for numba kernels, written as Python that emits LLVM instructions.

A function under `@emitted` runs once, while its caller compiles. Its arguments are `Value`s, on
which arithmetic emits instructions, and its Python loops unroll. LLVM splits or joins vectors of
any length to suit the processor, and never regroups their arithmetic. Nothing here checks bounds.
"""

import inspect
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache, partialmethod
from types import SimpleNamespace
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.registry import cpu_target
from numba.extending import NativeValue, intrinsic, models, register_model, unbox

from onefit.runtime.compile import compiled

I8, I16, I32, I64 = (ir.IntType(bits) for bits in (8, 16, 32, 64))
F32, F64 = ir.FloatType(), ir.DoubleType()


def kernel(function: Callable[..., Any]) -> Any:
    """`@compiled` for code that allocates nothing, and so need not count references to arrays."""
    dispatcher = compiled(function)
    dispatcher.targetoptions["_nrt"] = False
    return dispatcher


def emitted(result: Any = types.none) -> Callable[[Callable[..., Any]], Any]:
    """Make `emit(code, *arguments)` callable from kernels, returning the numba type `result`.

    An array arrives as a pointer to its first element, and a `Choice` as its Python value.
    """

    def decorate(emit: Callable[..., Any]) -> Any:
        def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            code = Code(builder)

            def wrap(kind: Any, raw: Any) -> Any:
                if isinstance(kind, Choice):
                    return kind.value
                if isinstance(kind, types.Array):
                    data = context.make_array(kind)(context, builder, raw).data
                    return Pointer(code, data, context.get_data_type(kind.dtype))
                return Value(code, raw)

            value = emit(code, *map(wrap, signature.args, arguments))
            return context.get_dummy_value() if value is None else value.raw

        def typed(_: Any, *arguments: Any) -> Any:
            return result(*map(types.unliteral, arguments)), generate

        typed.__signature__ = inspect.signature(emit)  # type: ignore[attr-defined]
        typed.__name__, typed.__doc__ = emit.__name__, emit.__doc__
        function = intrinsic(typed)
        function.emit = emit
        return function

    return decorate


class Choice(types.Dummy):
    """The numba type of an argument that is fixed at compile time: one kernel for each value."""

    def __init__(self, value: Any) -> None:
        self.value = value
        super().__init__(repr(value))

    def argument(self) -> Any:
        """What to pass to the kernel."""
        return SimpleNamespace(_numba_type_=self)


register_model(Choice)(models.OpaqueModel)
unbox(Choice)(lambda _kind, _object, unboxer: NativeValue(unboxer.context.get_dummy_value()))


@cache
def processor_features() -> frozenset[str]:
    """What numba compiles for, such as "avx2". NUMBA_CPU_FEATURES overrides it."""
    *_, features = cpu_target.target_context.codegen().magic_tuple()
    return frozenset(name[1:] for name in features.split(",") if name.startswith("+"))


class Value:
    """A number or a vector of numbers. A scalar operand is spread over the other's lanes."""

    def __init__(self, code: "Code", raw: Any) -> None:
        self.code, self.raw = code, raw
        self.lanes = getattr(raw.type, "count", 1)
        self.element = getattr(raw.type, "element", raw.type)
        self.whole = isinstance(self.element, ir.IntType)

    def like(self, other: Any) -> "Value":
        value = other if isinstance(other, Value) else self.code.constant(self.element, other)
        return value.spread(self.lanes)

    def spread(self, lanes: int) -> "Value":
        if lanes == self.lanes:
            return self
        empty = ir.VectorType(self.element, 1)(None)
        return self._emit("insert_element", empty, self.raw, I32(0)).pick([0] * lanes)

    def pick(self, lanes: Any, other: "Value | None" = None) -> "Value":
        """The given lanes of this vector, followed by `other`."""
        order = ir.VectorType(I32, len(lanes))(list(lanes))
        return self._emit("shuffle_vector", self.raw, (other or self).raw, order)

    def fold(self, combine: Callable[["Value", "Value"], "Value"]) -> "Value":
        """Combine neighbouring lanes, then neighbouring pairs, and so on down to one number."""
        value = self
        for level in range(self.lanes.bit_length() - 1):
            value = combine(value, value.pick([i ^ (1 << level) for i in range(self.lanes)]))
        return value.lane(0)

    def lane(self, number: int) -> "Value":
        return self._emit("extract_element", self.raw, I32(number))

    def to(self, element: Any, signed: bool = True) -> "Value":
        """Convert each lane's value. Floats become integers by truncation."""
        if element == self.element:
            return self
        wider = _bits(element) > _bits(self.element)
        if self.whole and isinstance(element, ir.IntType):
            name = ("sext" if signed else "zext") if wider else "trunc"
        elif self.whole:
            name = "sitofp" if signed else "uitofp"
        else:
            name = "fptosi" if isinstance(element, ir.IntType) else "fpext" if wider else "fptrunc"
        return self._emit(name, self.raw, _vector(element, self.lanes))

    def view(self, element: Any) -> "Value":
        """The same bits, as lanes of another type."""
        lanes = self.lanes * _bits(self.element) // _bits(element)
        return self._emit("bitcast", self.raw, _vector(element, lanes))

    def mask(self) -> "Value":
        """The lanes of a comparison, as the low bits of an int64."""
        return self.view(ir.IntType(self.lanes)).to(I64, signed=False)

    def where(self, chosen: "Value", otherwise: Any) -> "Value":
        return self._emit("select", self.raw, chosen.raw, chosen.like(otherwise).raw)

    def maximum(self, other: Any) -> "Value":
        return (self > other).where(self, other)

    def minimum(self, other: Any) -> "Value":
        return (self < other).where(self, other)

    def apply(self, name: str, *others: "Value") -> "Value":
        """An LLVM function of any lane type, such as "sqrt", "fabs", "ctpop" or "fmuladd"."""
        suffix = f"v{self.lanes}" * (self.lanes > 1) + "fi"[self.whole] + str(_bits(self.element))
        return self.code.call(f"llvm.{name}.{suffix}", self.raw.type, self, *others)

    def lowest_bit(self) -> "Value":
        """The position of the lowest set bit of a nonzero integer."""
        return self.apply("cttz", self.code.constant(ir.IntType(1), 1))

    def hidden(self) -> "Value":
        """The same value, through an empty assembly statement that LLVM cannot see past or move."""
        signature, register = ir.FunctionType(self.raw.type, [self.raw.type]), "rx"[self.lanes > 1]
        return self._emit("asm", signature, "", f"={register},0", [self.raw], True)

    def equals(self, other: Any) -> "Value":
        return self._compare("==", other)

    def _emit(self, instruction: str, *operands: Any) -> "Value":
        return Value(self.code, getattr(self.code.builder, instruction)(*operands))

    def _operands(self, other: Any) -> tuple[Any, Any]:
        left = self.spread(max(self.lanes, getattr(other, "lanes", 1)))
        return left.raw, left.like(other).raw

    def _arithmetic(self, whole: str, real: str, other: Any) -> "Value":
        return self._emit(whole if self.whole else real, *self._operands(other))

    def _compare(self, sign: str, other: Any) -> "Value":
        instruction = "icmp_signed" if self.whole else "fcmp_ordered"
        return self._emit(instruction, sign, *self._operands(other))

    def __invert__(self) -> "Value":
        return self._arithmetic("xor", "", -1)

    __add__: Any = partialmethod(_arithmetic, "add", "fadd")
    __sub__: Any = partialmethod(_arithmetic, "sub", "fsub")
    __mul__: Any = partialmethod(_arithmetic, "mul", "fmul")
    __truediv__: Any = partialmethod(_arithmetic, "sdiv", "fdiv")
    __and__: Any = partialmethod(_arithmetic, "and_", "")
    __or__: Any = partialmethod(_arithmetic, "or_", "")
    __xor__: Any = partialmethod(_arithmetic, "xor", "")
    __lshift__: Any = partialmethod(_arithmetic, "shl", "")
    __rshift__: Any = partialmethod(_arithmetic, "ashr", "")
    __lt__: Any = partialmethod(_compare, "<")
    __le__: Any = partialmethod(_compare, "<=")
    __gt__: Any = partialmethod(_compare, ">")


class Pointer:
    """An address of numbers of one type. Offsets count elements, and need no alignment."""

    def __init__(self, code: "Code", raw: Any, element: Any) -> None:
        self.code, self.element = code, element
        self.raw = code.builder.bitcast(raw, element.as_pointer())

    def __add__(self, offset: Any) -> "Pointer":
        index = offset.raw if isinstance(offset, Value) else I64(offset)
        return Pointer(self.code, self.code.builder.gep(self.raw, [index]), self.element)

    def view(self, element: Any) -> "Pointer":
        return Pointer(self.code, self.raw, element)

    def load(self, offset: Any = 0, lanes: int = 1) -> Value:
        place = (self + offset).view(_vector(self.element, lanes))
        return Value(self.code, self.code.builder.load(place.raw, align=1))

    def gather(self, offsets: Value) -> Value:
        """The number at each lane's offset. Separate loads beat the gather instructions."""
        if offsets.lanes == 1:
            return self.load(offsets)
        return self.code.vector([self.load(offsets.lane(lane)) for lane in range(offsets.lanes)])

    def store(self, offset: Any, value: Value) -> None:
        self.code.builder.store(value.raw, (self + offset).view(value.raw.type).raw, align=1)

    def prefetch(self) -> None:
        flags = [self.code.constant(I32, flag) for flag in (0, 3, 1)]  # Read, keep, data.
        self.code.call("llvm.prefetch.p0", ir.VoidType(), self.view(I8), *flags)


class Variable:
    """A value that a loop or a branch changes. LLVM keeps it in registers."""

    def __init__(self, first: Value) -> None:
        self._code = first.code
        self._slot = cgutils.alloca_once(first.code.builder, first.raw.type)
        self.value = first

    @property
    def value(self) -> Value:
        return Value(self._code, self._code.builder.load(self._slot))

    @value.setter
    def value(self, value: Value) -> None:
        self._code.builder.store(value.raw, self._slot)


class Code:
    """The function being written: constants, calls, branches and loops."""

    def __init__(self, builder: Any) -> None:
        self.builder = builder

    def constant(self, element: Any, number: float, lanes: int = 1) -> Value:
        return Value(self, element(number)).spread(lanes)

    def vector(self, numbers: list[Value]) -> Value:
        vector = _vector(numbers[0].element, len(numbers))(None)
        for lane, number in enumerate(numbers):
            vector = self.builder.insert_element(vector, number.raw, I32(lane))
        return Value(self, vector)

    def pointer(self, address: Value, element: Any) -> Pointer:
        return Pointer(self, self.builder.inttoptr(address.raw, element.as_pointer()), element)

    def scratch(self, element: Any, count: int) -> Pointer:
        """Room for `count` numbers on the stack."""
        slot = cgutils.alloca_once(self.builder, ir.ArrayType(element, count))
        slot.align = 64
        return Pointer(self, slot, element)

    def call(self, name: str, result: Any, *arguments: Value | Pointer) -> Value:
        signature = ir.FunctionType(result, [argument.raw.type for argument in arguments])
        function = cgutils.get_or_insert_function(self.builder.module, signature, name)
        return Value(self, self.builder.call(function, [argument.raw for argument in arguments]))

    def fence(self) -> None:
        """Keep LLVM from moving work across this point, as it would until registers run out."""
        self.builder.asm(ir.FunctionType(ir.VoidType(), []), "", "~{memory}", [], side_effect=True)

    def when(self, condition: Value) -> Any:
        return self.builder.if_then(condition.raw)

    @contextmanager
    def repeat(self, condition: Callable[[], Value]) -> Iterator[None]:
        """`while condition()`, which LLVM neither unrolls nor vectorises."""
        test, body, end = (self.builder.append_basic_block() for _ in range(3))
        self.builder.branch(test)
        self.builder.position_at_end(test)
        self.builder.cbranch(condition().raw, body, end)
        self.builder.position_at_end(body)
        yield
        self.builder.branch(test).set_metadata("llvm.loop", self._left_as_written())
        self.builder.position_at_end(end)

    @contextmanager
    def loop(self, start: Any, stop: Value, step: Any = 1) -> Iterator[Value]:
        """`for index in range(start, stop, step)`."""
        index = Variable(stop.like(start))
        with self.repeat(lambda: index.value < stop):
            yield index.value
            index.value += step

    def strides(self, length: Value, lanes: int) -> Iterator[tuple[Value, int]]:
        """Yield (index, lanes) inside a loop over whole vectors, then inside one over the rest."""
        whole = length & -lanes
        with self.loop(0, whole, lanes) as index:
            yield index, lanes
        with self.loop(whole, length) as index:
            yield index, 1

    def set_bits(self, bits: Value) -> Iterator[Value]:
        """Yield, inside a loop, the position of each set bit."""
        rest = Variable(bits)
        with self.repeat(lambda: ~rest.value.equals(0)):
            yield rest.value.lowest_bit()
            rest.value &= rest.value - 1

    def _left_as_written(self) -> Any:
        module = self.builder.module
        hints = [["llvm.loop.unroll.disable"], ["llvm.loop.isvectorized", I32(1)]]
        nodes = [module.add_metadata(hint) for hint in hints]
        loop = module.add_metadata([str(len(module.metadata))])
        loop.operands = (loop, *nodes)  # LLVM knows a loop's hints by this reference to itself.
        return loop


@emitted(types.int64)
def lowest_bit(code: Code, bits: Value) -> Value:
    return bits.lowest_bit()


@emitted()
def scatter(
    code: Code, row: Pointer, count: Value, panel: Pointer, across: Value, lane: Value
) -> None:
    """Copy `count` numbers into column `lane` of a panel with `across` columns."""
    with code.loop(0, count) as j:
        panel.store(j * across + lane, row.load(j))


@emitted()
def copy_values(code: Code, source: Pointer, count: Value, target: Pointer) -> None:
    for j, lanes in code.strides(count, 8):
        target.store(j, source.load(j, lanes))


@emitted()
def prefetch(code: Code, array: Pointer, offset: Value) -> None:
    (array + offset).prefetch()


def aligned_rows(n_rows: int, width: int) -> np.ndarray:
    """A float64 matrix of zeros, widened so that each row starts on a cache line."""
    padded = -(-width // 8) * 8
    return aligned_zeros(n_rows * padded, np.float64).reshape(n_rows, padded)


def aligned_zeros(size: int, dtype: Any) -> np.ndarray:
    """A vector that starts on a cache line, so that no vector load straddles two."""
    raw = np.zeros(size * np.dtype(dtype).itemsize + 64, np.uint8)
    skip = -raw.ctypes.data % 64
    return raw[skip : skip + len(raw) - 64].view(dtype)


def _vector(element: Any, lanes: int) -> Any:
    return ir.VectorType(element, lanes) if lanes > 1 else element


def _bits(element: Any) -> int:
    return element.width if isinstance(element, ir.IntType) else 32 if element == F32 else 64
