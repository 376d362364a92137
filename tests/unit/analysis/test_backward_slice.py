from padopt.analysis.backward_slice import post_order


def test_a_shared_input_comes_once_and_before_all_its_users():
    inputs = {"sum": "ab", "a": "x", "b": "xa", "x": ""}
    assert post_order(["sum"], inputs.get) == ["x", "a", "b", "sum"]


def test_a_long_chain_and_a_cycle_end():
    assert post_order([9999], lambda n: [(n - 1) % 10_000]) == list(range(10_000))
