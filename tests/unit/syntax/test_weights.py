import padopt


def test_each_hex_constant_is_printed_in_its_own_place():
    a, b = (f'dense<"0x{bytes(range(n, n + 101)).hex().upper()}"> : tensor<101xi8>' for n in (0, 1))
    op = f'"a.b"() {{x = {a}, y = [{b}, {a}]}} : () -> ()'
    assert padopt.to_text(padopt.parse(op)) == f"module {{\n  {op}\n}}\n\n"
