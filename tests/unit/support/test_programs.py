import pytest

from tests.support import llvm
from tests.support.programs import LINALG_KINDS, linalg_op, tensor_chain, tiled_nest

each_generator = pytest.mark.parametrize("generate", [linalg_op, tiled_nest, tensor_chain])


@each_generator
def test_the_seed_decides_the_program(generate):
    assert generate(1) == generate(1)
    assert len({generate(seed).text for seed in range(20)}) == 20


@llvm.needs_llvm
@each_generator
def test_llvm_accepts_the_programs(generate):
    text = "// -----\n".join(generate(seed).text for seed in range(200))
    assert llvm.mlir_opt(text, "--split-input-file").count("func.func @main") == 200


@llvm.needs_llvm
@pytest.mark.parametrize(
    "program",
    [
        *(linalg_op(0, kind) for kind in LINALG_KINDS),
        *(tiled_nest(seed) for seed in range(4)),
        *(tensor_chain(seed) for seed in range(3)),
        tensor_chain(0, ["pad", "unpack", "concat", "expand", "collapse", "dim"]),
    ],
)
def test_the_programs_are_defined_on_their_inputs(program):
    calls = llvm.run(program.text, *program.inputs, data="mixed")
    assert [call.results[0].size > 0 for call in calls] == [True] * len(program.inputs)
