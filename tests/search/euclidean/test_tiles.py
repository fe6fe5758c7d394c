"""Every processor's tile: run through portable instructions, and compiled for its own target."""

import re

import pytest
from llvmlite import binding, ir

from onefit.runtime.simd import F32, I8, I16, I32, I64, Code, Pointer, Value
from onefit.search.euclidean import methods, tiles
from tests.search.euclidean.cases import KINDS, assert_exact, force

X86, ARM = "x86_64-unknown-linux-gnu", "aarch64-unknown-linux-gnu"


def sums_of_products(rows, query, signed, group):
    products = rows.view(I8).to(I32, signed) * query.view(I8).to(I32)
    parts = [products.pick(range(i, products.lanes, group)) for i in range(group)]
    return sum(parts[1:], parts[0])


def saturating_pairs(code, sums, rows, query):
    pairs = sums_of_products(rows, query, False, 2).minimum(32767).maximum(-32768)
    return (sums.view(I16) + pairs.to(I16)).view(I32)


# What the makers' manuals say that each instruction does.
PORTABLE = {
    "vpdpbusd": lambda code, sums, rows, query: sums + sums_of_products(rows, query, False, 4),
    "sdot": lambda code, sums, rows, query: sums + sums_of_products(rows, query, True, 4),
    "vpmaddubsw": saturating_pairs,
    "fma": tiles.INSTRUCTIONS["fma"],
}
NATIVE = {tiles.integer_tile(), tiles.float_tile()}
ALL = {*tiles.INTEGER_TILES.values(), *tiles.FLOAT_TILES.values(), tiles.PLAIN_TILE}


@pytest.mark.parametrize("tile", sorted(ALL - NATIVE), ids=str)
def test_other_processors_tiles_are_exact(monkeypatch, rng, tile):
    name = f"portable {tile.instruction}"
    monkeypatch.setitem(tiles.INSTRUCTIONS, name, PORTABLE[tile.instruction])
    if tile.halves and "avx2" not in tiles.processor_features():
        pytest.skip("The 16-bit tile is widened by an AVX2 instruction.")
    force(monkeypatch, "integer")
    monkeypatch.setattr(methods, "integer_tile", lambda: tile._replace(instruction=name))
    for kind, d in [("gaussian", 3), ("signs", 300), ("outliers", 21), ("ties", 70)]:
        rows = KINDS[kind](rng, 420, d)
        assert_exact(rows[20:], rows[:20], [1, 30])


def assembly(tile, triple, cpu):
    module = ir.Module()
    pointers = {0: I32, 1: F32, 5: I32, 6: F32, 10: F32, 12: I64}
    kinds = [pointers[i].as_pointer() if i in pointers else I64 for i in range(13)]
    function = ir.Function(module, ir.FunctionType(ir.VoidType(), kinds), "sweep")
    code = Code(ir.IRBuilder(function.append_basic_block()))
    arguments = [
        Pointer(code, raw, pointers[i]) if i in pointers else Value(code, raw)
        for i, raw in enumerate(function.args)
    ]
    tiles._sweep_panels.emit(code, tile, *arguments)
    code.builder.ret_void()
    binding.initialize_all_targets()
    binding.initialize_all_asmprinters()
    try:
        machine = binding.Target.from_triple(triple).create_target_machine(cpu, opt=3)
    except RuntimeError:
        pytest.skip(f"This build of LLVM cannot compile for {triple}.")
    module.triple, module.data_layout = triple, str(machine.target_data)
    parsed = binding.parse_assembly(str(module))
    parsed.verify()
    passes = binding.create_pass_builder(machine, binding.create_pipeline_tuning_options(3))
    passes.getModulePassManager().run(parsed, passes)
    return machine.emit_assembly(parsed)


@pytest.mark.parametrize(
    ("feature", "triple", "cpu"),
    [
        ("avx512vnni", X86, "icelake-server"),
        ("avxvnni", X86, "alderlake"),
        ("avx2", X86, "haswell"),
        ("dotprod", ARM, "neoverse-n1"),
    ],
)
def test_inner_loop_is_the_instruction_without_spills(feature, triple, cpu):
    tile = tiles.INTEGER_TILES[feature]
    blocks = re.split(r"^\.LBB\w+:", assembly(tile, triple, cpu), flags=re.MULTILINE)
    loop = next(block for block in blocks if tile.instruction in block)
    loop = re.split(r"\t(?:j\w+|b\.\w+)\t", loop)[0]
    assert loop.count(tile.instruction) == tiles.QUERIES * tile.vectors
    assert not re.search(r"mm\d+.*\(%rsp\)|\(%rsp\).*mm\d+|q\d+, \[sp", loop)
