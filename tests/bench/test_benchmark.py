"""Runs each part of the benchmark on small inputs. No time is compared with anything."""

import numpy as np
import pytest

import padopt
from tests.bench import blas, inputs, matmul, networks, processes, report, tools
from tests.bench.processes import Cost
from tests.support.llvm import needs_llvm

SMALL = matmul.Problem(M=17, K=9, N=35, calls=2)


@needs_llvm
def test_both_tools_print_the_generated_files_alike(tmp_path):
    for work in tools.standard_work(tmp_path, scale=0.005)[2:]:
        assert processes.output("padopt", work.path) == processes.output("mlir-opt-22", work.path)
    network = "".join(inputs.model(5))
    assert padopt.to_text(padopt.parse(network)) == processes.output("mlir-opt-22", stdin=network)


@needs_llvm
def test_the_golden_race_compares_files_that_the_passes_change(tmp_path):
    race = tools.race_golden_files(tmp_path, files=2, runs=1)
    golden = (tmp_path / "golden/1.mlir").read_text()
    assert golden != processes.output("padopt", tmp_path / "kernels/1.mlir")
    assert "| 2 files |" in report.with_section(
        report.PAGE.read_text(), "golden", report.golden_table(race)
    )


@pytest.mark.parametrize("shape", tools.SHAPES)
def test_the_growing_inputs_give_the_passes_work(shape):
    text = "".join(tools.SHAPES[shape](100))
    assert text.count("linalg.matmul") == 2
    # Each packed operand adds at least one loop.
    assert processes.output("padopt", *tools.PIPELINE, stdin=text).count("scf.for") >= 2 * (3 + 2)


@needs_llvm
@pytest.mark.parametrize("schedule", ["0", "auto", matmul.UPSTREAM])
def test_the_matmul_compiles_to_vectors_and_is_right(schedule):
    program = matmul.compiled(matmul.rewritten(SMALL, schedule))
    assert "llvm.intr.fmuladd" in program
    assert len(matmul.run(program, SMALL.checksum)) == SMALL.calls


@needs_llvm
def test_a_wrong_product_stops_the_benchmark():
    program = matmul.compiled(matmul.rewritten(SMALL, "1"))
    with pytest.raises(processes.ToolError, match="the matmul is wrong"):
        matmul.run(program, SMALL._replace(K=8).checksum)


@needs_llvm
@pytest.mark.parametrize("flags", [blas.FUSED, blas.PARALLEL])
def test_the_dense_layer_compiles_to_vectors_and_is_right(flags):
    program = blas.build(SMALL.around(blas.DENSE, clock="wall_clock"), flags)
    assert "llvm.intr.fmuladd" in program
    assert ("mlirAsyncRuntimeExecute" in program) == (flags is blas.PARALLEL)
    assert len(matmul.run(program, blas.dense_checksum(SMALL))) == SMALL.calls


@needs_llvm
def test_a_network_is_called_from_python_and_checked(tmp_path):
    source, type_ = tmp_path / "network.mlir", "tensor<3x40xf32>"
    source.write_text(f"""func.func @network(%x: {type_}) -> {type_} {{
      %e = tensor.empty() : {type_}
      %0 = linalg.square ins(%x : {type_}) outs(%e : {type_}) -> {type_}
      return %0 : {type_}
    }}""")
    given = np.arange(120, dtype=np.float32).reshape(3, 40)
    result = networks.caller(networks.compile_network(source)[0], given, given)()
    networks.check(result, given**2)
    with pytest.raises(processes.ToolError, match="the network is wrong"):
        networks.check(result, given)
    table = report.networks_table({"Square": networks.Times(0.002, 0.001, 3)})
    page = report.with_section(report.PAGE.read_text(), "networks", table)
    assert "| Square | 2.00 ms | 1.00 ms | **0.50x** | 3.0 s |" in page


def test_races_are_given_as_multiples_of_the_peer():
    races = [blas.Race("1x2x3", 0.002, {"Ours": seconds}) for seconds in (0.001, 0.002, 0.032)]
    table = report.races_table(races, "Theirs")
    assert "| 1x2x3 | 2.0 ms | 1.0 ms, 0.50x |" in table
    assert table.endswith("| Geometric mean |  | **2.00x** |\n")
    for name in ("auto", "dense", "parallel", "blas"):
        assert table in report.with_section(report.PAGE.read_text(), name, table)


def test_a_failed_run_has_no_cost(tmp_path):
    with pytest.raises(processes.ToolError, match="cannot read"):
        processes.least_costs([["padopt", inputs.KERNEL], ["padopt", tmp_path / "absent"]], 1)


def test_the_figures_replace_those_on_the_page():
    comparison = tools.Comparison("Sample", Cost(6, 30), Cost(2, 100), Cost(20, 50), False)
    growth = tools.Growth("sample", 10, Cost(1, 10), Cost(2, 20), Cost(12, 50))
    seconds = dict.fromkeys(matmul.DEPTHS, 0.2) | {"auto": 0.05, matmul.UPSTREAM: 0.1}
    page = report.PAGE.read_text()
    page = report.with_section(page, "machine", "An abacus.\n")
    page = report.with_section(page, "tools", report.tools_table([comparison]))
    page = report.with_section(page, "growth", report.growth_table([growth]))
    page = report.with_section(page, "matmul", report.matmul_table(seconds))
    assert "| 6.0 s, 30 MB | **3.0x** | 20.0 s, 50 MB | 10.0x † |\n<!-- end" in page
    assert "| 11.0x | 2.5x |\n<!-- end" in page
    assert "| `--hoist-padding=auto` | 50.0 ms | 0.25x | 0.50x |" in page
    assert "ResNet-50 | 0" not in page
