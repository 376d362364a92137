"""Pairs of functions, each aimed at one assumption of the sampler.

`WRONG` pairs differ on some input. `HIDDEN` ones do too, but out of reach of the arguments, so that
`cannot-tell` is a fair verdict. `RIGHT` pairs resemble the others, and compute the same.
"""

import re

WRONG, HIDDEN, RIGHT = {}, {}, {}


def function(arguments, body, type_):
    """`%c4` is an index, and `%k4_i32` or `%km0.5_f32` a constant of that type (m for minus)."""
    constants = [f"%c{n} = arith.constant {n} : index" for n in set(re.findall(r"%c(\d+)", body))]
    constants += [
        f"%k{n}_{t} = arith.constant {n.replace('m', '-')} : {t}"
        for n, t in set(re.findall(r"%k(m?[\d.]+)_(\w+)", body))
    ]
    lines = "\n".join([*sorted(constants), body])
    return f"func.func @f({arguments}) -> {type_} {{\n{lines}\nreturn %r : {type_}\n}}\n"


def varied(arguments, body, type_, before, after):
    """Two functions, with `before` and with `after` in the place of each `$`."""
    return tuple(function(arguments, body.replace("$", x), type_) for x in (before, after))


def mapped(source, body, size, given, gives, result="%r"):
    """A linalg.map of a vector, whose body makes %y of %x."""
    dynamic = f"{result}n" * (size == "?")
    query = f"{dynamic} = tensor.dim {source}, %c0 : tensor<?x{given}>\n" if dynamic else ""
    maps = "affine_map<(i) -> (i)>"
    return f"""{query}{result}e = tensor.empty({dynamic}) : tensor<{size}x{gives}>
    {result} = linalg.generic {{indexing_maps = [{maps}, {maps}], iterator_types = ["parallel"]}}
      ins({source} : tensor<{size}x{given}>) outs({result}e : tensor<{size}x{gives}>) {{
    ^bb0(%x: {given}, %o: {gives}):
      {body}
      linalg.yield %y : {gives}
    }} -> tensor<{size}x{gives}>
    """


def on_elements(body, given, gives, before, after, size=8):
    text = mapped("%t", body, size, given, gives)
    return varied(f"%t: tensor<{size}x{given}>", text, f"tensor<{size}x{gives}>", before, after)


def reduced(combiner, source, size, element, start, result="%r"):
    return (
        f"{result} = linalg.reduce {{ arith.{combiner} }} ins({source} : tensor<{size}x{element}>) "
        f"outs({start} : tensor<{element}>) dimensions = [0]\n"
    )


# Reductions that one element decides.


def skipping(combiner, element, size, gap):
    """A reduction in two parts, of which the second function leaves out the elements in `gap`."""

    def version(end):
        body = ""
        for name, at, count, start in ("%p", 0, end, "%s"), ("%r", gap.stop, size - gap.stop, "%p"):
            at = min(at, size - 1)  # Even an empty slice must start inside.
            types = f"tensor<{size}x{element}> to tensor<{count}x{element}>"
            body += f"{name}s = tensor.extract_slice %t[{at}] [{count}] [1] : {types}\n"
            body += reduced(combiner, f"{name}s", count, element, start, name)
        scalar = f"tensor<{element}>"
        return function(f"%t: tensor<{size}x{element}>, %s: {scalar}", body, scalar)

    return version(gap.stop), version(gap.start)


WRONG["maximum skips its last tile"] = skipping("maximumf", "f32", 1000, range(992, 1000))
WRONG["minimum skips its first element"] = skipping("minsi", "i32", 5000, range(1))
WRONG["maximum skips a middle tile"] = skipping("maxnumf", "f32", 1000, range(496, 504))
WRONG["any skips its last element"] = skipping("ori", "i1", 3000, range(2999, 3000))
WRONG["all skips its first element"] = skipping("andi", "i1", 3000, range(1))
WRONG["f16 sum skips its last element"] = skipping("addf", "f16", 3000, range(2999, 3000))
WRONG["long maximum skips its remainder"] = varied(
    "%t: tensor<?xf32>, %s: tensor<f32>",
    """%n = tensor.dim %t, %c0 : tensor<?xf32>
    %most = arith.minsi %n, %c2048 : index
    %part = tensor.extract_slice %t[0] [$] [1] : tensor<?xf32> to tensor<?xf32>
    """
    + reduced("maxnumf", "%part", "?", "f32", "%s"),
    "tensor<f32>",
    *("%n", "%most"),
)
WRONG["loop of selects stops one early"] = varied(
    "%t: tensor<600xf32>",
    """%r = scf.for %i = %c0 to $ step %c1 iter_args(%best = %km9999.0_f32) -> f32 {
      %x = tensor.extract %t[%i] : tensor<600xf32>
      %more = arith.cmpf ogt, %x, %best : f32
      %y = arith.select %more, %x, %best : f32
      scf.yield %y : f32
    }""",
    "f32",
    *("%c600", "%c599"),
)
WRONG["maximum of a product skips its last rows"] = varied(
    "%a: tensor<2000x4xf32>, %b: tensor<4xf32>, %s: tensor<f32>",
    """%z = arith.constant dense<0.0> : tensor<2000xf32>
    %m = linalg.matvec ins(%a, %b : tensor<2000x4xf32>, tensor<4xf32>)
      outs(%z : tensor<2000xf32>) -> tensor<2000xf32>
    %part = tensor.extract_slice %m[0] [$] [1] : tensor<2000xf32> to tensor<?xf32>
    """
    + reduced("maxnumf", "%part", "?", "f32", "%s"),
    "tensor<f32>",
    *("%c2000", "%c1998"),
)

# Tables.


def table(size, wrong=None):
    numbers = ", ".join("-1.0" if n == wrong else f"{n}.0" for n in range(size))
    return f"arith.constant dense<[{numbers}]> : tensor<{size}xf32>\n"


def lookup(index, size):
    return f"""%i = arith.index_cast {index} : i32 to index
    %y = tensor.extract %w[%i] : tensor<{size}xf32>"""


def with_table(size, wrong, arguments, body, type_):
    return varied(arguments, "%w = $" + body, type_, table(size), table(size, wrong))


IDS, EIGHT = "%t: tensor<8xi32>", "tensor<8xf32>"
WRONG["table has one wrong row"] = with_table(
    5000, 3217, IDS, mapped("%t", lookup("%x", 5000), 8, "i32", "f32"), EIGHT
)
WRONG["flattened table has one wrong row"] = with_table(
    400,
    228,
    IDS,
    mapped("%t", "%at = arith.muli %x, %k4_i32 : i32\n" + lookup("%at", 400), 8, "i32", "f32"),
    EIGHT,
)
WRONG["table at a scalar index has one wrong row"] = with_table(
    300, 157, "%i: index", "%r = tensor.extract %w[%i] : tensor<300xf32>", "f32"
)
HIDDEN["table at a quantized float has one wrong row"] = with_table(
    256,
    201,
    f"%t: {EIGHT}",
    mapped("%t", "%q = arith.fptosi %x : f32 to i32\n" + lookup("%q", 256), 8, "f32", "f32"),
    EIGHT,
)
WRONG["id loses a bit"] = varied(
    f"{IDS}, %w: tensor<900xf32>",
    mapped("%t", "%at = arith.andi %x, $ : i32\n" + lookup("%at", 900), 8, "i32", "f32"),
    EIGHT,
    *("%km1_i32", "%km257_i32"),
)
WRONG["last row of a dynamic table is out of reach"] = varied(
    f"{IDS}, %w: tensor<?xf32>",
    """%n = tensor.dim %w, %c0 : tensor<?xf32>
    %size = arith.index_cast %n : index to i32
    """
    + mapped("%t", "%at = arith.minsi %x, $ : i32\n" + lookup("%at", "?"), 8, "i32", "f32"),
    EIGHT,
    *("%size", "%k700_i32"),
)

# The type of an accumulator.


def accumulated(size, element, wide):
    """A sum in the type `wide`, and one in the type of its elements."""
    arguments, scalar = f"%t: tensor<{size}x{element}>", f"tensor<{element}>"
    widened = f"""%z = arith.constant dense<0.0> : tensor<{wide}>
    %e = arith.extf %t : tensor<{size}x{element}> to tensor<{size}x{wide}>
    {reduced("addf", "%e", size, wide, "%z", "%sum")}
    %r = arith.truncf %sum : tensor<{wide}> to {scalar}"""
    plain = f"%z = arith.constant dense<0.0> : {scalar}\n" + reduced(
        "addf", "%t", size, element, "%z"
    )
    return function(arguments, widened, scalar), function(arguments, plain, scalar)


WRONG["f32 accumulator becomes f16"] = accumulated(2048, "f16", "f32")
WRONG["f32 accumulator of a dynamic sum becomes bf16"] = accumulated("?", "bf16", "f32")
WRONG["f64 accumulator becomes f32"] = accumulated(64, "f32", "f64")
WRONG["accumulator of a loop becomes f16"] = varied(
    "%t: tensor<200xf16>",
    "$",
    "f16",
    """%s = scf.for %i = %c0 to %c200 step %c1 iter_args(%a = %k0.0_f32) -> f32 {
      %x = tensor.extract %t[%i] : tensor<200xf16>
      %w = arith.extf %x : f16 to f32
      %b = arith.addf %a, %w : f32
      scf.yield %b : f32
    }
    %r = arith.truncf %s : f32 to f16""",
    """%r = scf.for %i = %c0 to %c200 step %c1 iter_args(%a = %k0.0_f16) -> f16 {
      %x = tensor.extract %t[%i] : tensor<200xf16>
      %b = arith.addf %a, %x : f16
      scf.yield %b : f16
    }""",
)
RIGHT["one f16 addition is done in f32"] = varied(
    "%a: f16, %b: f16",
    "$",
    "f16",
    "%r = arith.addf %a, %b : f16",
    """%x = arith.extf %a : f16 to f32
    %y = arith.extf %b : f16 to f32
    %s = arith.addf %x, %y : f32
    %r = arith.truncf %s : f32 to f16""",
)

# The whole range of scalars.


def on_scalars(type_, gives, before, after):
    return varied(f"%x: {type_}, %y: {type_}", "$", gives, before, after)


WRONG["comparison becomes a difference"] = on_scalars(
    "i64",
    "i1",
    "%r = arith.cmpi slt, %x, %y : i64",
    "%d = arith.subi %x, %y : i64\n%r = arith.cmpi slt, %d, %k0_i64 : i64",
)
WRONG["increment is taken not to wrap"] = on_scalars(
    "i32",
    "i1",
    "%r = arith.cmpi sge, %x, %y : i32",
    "%d = arith.addi %x, %k1_i32 : i32\n%r = arith.cmpi sgt, %d, %y : i32",
)
WRONG["mean of floats overflows"] = on_scalars(
    "f32",
    "i1",
    "%r = arith.cmpf olt, %x, %y : f32",
    """%a = arith.mulf %x, %k2.0_f32 : f32
    %b = arith.mulf %y, %k2.0_f32 : f32
    %r = arith.cmpf olt, %a, %b : f32""",
)
WRONG["shift amount loses a bit"] = on_elements(
    "%s = arith.andi %x, $ : i32\n%y = arith.shli %k1_i32, %s : i32",
    *("i32", "i32", "%k31_i32", "%k15_i32"),
)
WRONG["small floats are flushed to zero"] = on_elements(
    "$\n%y = arith.negf %v : f32",
    *("f32", "f32"),
    "%v = math.copysign %x, %x : f32",
    """%tiny = arith.constant 0x0D800000 : f32
    %huge = arith.constant 0x71800000 : f32
    %s = arith.mulf %x, %tiny : f32
    %v = arith.mulf %s, %huge : f32""",
)
WRONG["division by a multiplication fails on large numbers"] = on_elements(
    "$",
    *("i16", "i16"),
    "%y = arith.divui %x, %k7_i16 : i16",
    """%w = arith.extui %x : i16 to i32
    %p = arith.muli %w, %k9363_i32 : i32
    %q = arith.shrui %p, %k16_i32 : i32
    %y = arith.trunci %q : i32 to i16""",
)

# Code that only the second function has.

MATRIX = "tensor<?x?xf32>"
SIZES = f"%m = tensor.dim %t, %c0 : {MATRIX}\n%n = tensor.dim %t, %c1 : {MATRIX}\n"
NEGATED = function(f"%t: {MATRIX}", f"%r = arith.negf %t : {MATRIX}", MATRIX)
BRANCH = f"""%r = scf.if %g -> {MATRIX} {{
  scf.yield %t : {MATRIX}
}} else {{
  scf.yield %slow : {MATRIX}
}}"""


def fast_path(guard, choice=BRANCH):
    body = f"{SIZES}{guard}\n%slow = arith.negf %t : {MATRIX}\n{choice}"
    return NEGATED, function(f"%t: {MATRIX}", body, MATRIX)


def both(first, second):
    return f"""%a = arith.cmpi {first} : index
    %b = arith.cmpi {second} : index
    %g = arith.andi %a, %b : i1"""


ALIGNED = "%p = arith.remui %m, %c48 : index\n%q = arith.remui %n, %c48 : index\n"
ALIGNED += both("eq, %p, %c0", "eq, %q, %c0")
WRONG["aligned fast path"] = fast_path(ALIGNED)
WRONG["aligned fast path by a select"] = fast_path(
    ALIGNED, f"%r = arith.select %g, %t, %slow : {MATRIX}"
)
WRONG["fast path for two large sizes"] = fast_path(both("sgt, %m, %c200", "sgt, %n, %c300"))
WRONG["fast path for one number of elements"] = fast_path(
    "%all = arith.muli %m, %n : index\n%g = arith.cmpi eq, %all, %c1517 : index"
)
WRONG["fast path at a derived size"] = fast_path(
    "%d = arith.subi %m, %c100 : index\n%g = arith.cmpi eq, %d, %c77 : index"
)
_, callee = fast_path(both("sgt, %m, %c200", "sgt, %n, %c300"))
WRONG["fast path in a new callee"] = (
    NEGATED,
    callee.replace("@f", "private @g")
    + function(f"%t: {MATRIX}", f"%r = call @g(%t) : ({MATRIX}) -> {MATRIX}", MATRIX),
)
HIDDEN["fast path behind a hash"] = fast_path(
    """%h = affine.apply affine_map<(m, n) -> ((m * 7919 + n * 104729) mod 1000003)>(%m, %n)
    %g = arith.cmpi eq, %h, %c654321 : index"""
)
WRONG["branch on one value of the data"] = on_elements(
    "$",
    *("i32", "i32"),
    "%y = arith.muli %x, %k3_i32 : i32",
    """%p = arith.muli %x, %k3_i32 : i32
    %is = arith.cmpi eq, %p, %k37035_i32 : i32
    %y = scf.if %is -> i32 { scf.yield %x : i32 } else { scf.yield %p : i32 }""",
)
WRONG["large bucket pads a maximum with zeros"] = varied(
    "%t: tensor<?xf32>, %s: tensor<f32>",
    f"""%n = tensor.dim %t, %c0 : tensor<?xf32>
    %g = arith.cmpi sgt, %n, %c3000 : index
    %r = scf.if %g -> tensor<f32> {{
      %v = arith.constant $ : f32
      %p = tensor.pad %t low[0] high[5] {{
      ^bb0(%i: index):
        tensor.yield %v : f32
      }} : tensor<?xf32> to tensor<?xf32>
      {reduced("maximumf", "%p", "?", "f32", "%s", "%a")}
      scf.yield %a : tensor<f32>
    }} else {{
      {reduced("maximumf", "%t", "?", "f32", "%s", "%b")}
      scf.yield %b : tensor<f32>
    }}""",
    "tensor<f32>",
    *("0xFF800000", "0.0"),
)

# Thresholds and ties.

WRONG["threshold in another op is off by one"] = varied(
    "%t: tensor<?xi32>",
    mapped("%t", "%y = arith.muli %x, %k3_i32 : i32", "?", "i32", "i32", "%d")
    + mapped("%d", "%y = arith.cmpi $, %x, %k30003_i32 : i32", "?", "i32", "i1"),
    "tensor<?xi1>",
    *("sgt", "sge"),
)
WRONG["scaled float threshold includes its bound"] = on_elements(
    "%s = arith.mulf %x, %k0.37_f32 : f32\n%y = arith.cmpf $, %s, %k41.3_f32 : f32",
    *("f32", "i1", "olt", "ole"),
)
WRONG["threshold in a splat is off by one"] = varied(
    "%t: tensor<8xi32>",
    """%limit = arith.constant dense<$> : tensor<8xi32>
    %r = arith.cmpi sgt, %t, %limit : tensor<8xi32>""",
    "tensor<8xi1>",
    *("70000", "70001"),
)
AWAY = """%h = math.copysign %k0.5_f32, %s : f32
%w = arith.addf %s, %h : f32
%y = math.trunc %w : f32"""
SCALED = "%s = arith.mulf %x, %k0.0371_f32 : f32\n$"
WRONG["ties round away"] = on_elements(SCALED, "f32", "f32", "%y = math.roundeven %s : f32", AWAY)
WRONG["round becomes floor of a sum"] = on_elements(
    "%s = math.absf %x : f32\n$",
    *("f32", "f32"),
    "%y = math.round %s : f32",
    "%w = arith.addf %s, %k0.5_f32 : f32\n%y = math.floor %w : f32",
)
WRONG["conversion rounds twice"] = on_elements(
    "$",
    *("f64", "f16"),
    "%y = arith.truncf %x : f64 to f16",
    "%s = arith.truncf %x : f64 to f32\n%y = arith.truncf %s : f32 to f16",
)


def after_a_product(element, body, before, after):
    vector, matrix = f"tensor<8x{element}>", f"tensor<8x64x{element}>"
    text = f"""%z = arith.constant dense<{"0.0" if element == "f32" else 0}> : {vector}
    %m = linalg.matvec ins(%a, %b : {matrix}, tensor<64x{element}>) outs(%z : {vector}) -> {vector}
    {mapped("%m", body, 8, element, element)}"""
    return varied(f"%a: {matrix}, %b: tensor<64x{element}>", text, vector, before, after)


HIDDEN["ties round away after a product"] = after_a_product(
    "f32", SCALED, "%y = math.roundeven %s : f32", AWAY
)
HIDDEN["threshold after a product is off by one"] = after_a_product(
    "i32",
    "%is = arith.cmpi $, %x, %k70001_i32 : i32\n%y = arith.select %is, %x, %k0_i32 : i32",
    *("sgt", "sge"),
)
WRONG["clamp after a product is dropped"] = after_a_product(
    "f32",
    "%v = arith.mulf %x, %k0.5_f32 : f32\n%u = arith.minimumf %v, %k90000000.0_f32 : f32\n"
    "%y = arith.negf $ : f32",
    *("%u", "%v"),
)
FLOOR, CEILING = "arith.maximumf {}, %km9.0_f32 : f32", "arith.minimumf {}, %k6.0_f32 : f32"
RIGHT["two clamps are fused"] = varied(
    f"%t: {EIGHT}",
    "$",
    EIGHT,
    mapped("%t", "%y = " + FLOOR.format("%x"), 8, "f32", "f32", "%d")
    + mapped("%d", "%y = " + CEILING.format("%x"), 8, "f32", "f32"),
    mapped("%t", f"%v = {FLOOR.format('%x')}\n%y = {CEILING.format('%v')}", 8, "f32", "f32"),
)
RIGHT["threshold is spelled another way"] = after_a_product(
    "i32",
    "%is = arith.cmpi $ : i32\n%y = arith.select %is, %x, %k0_i32 : i32",
    *("sgt, %x, %k1000_i32", "sle, %k1001_i32, %x"),
)
RIGHT["an earlier op rules out the operands that differ"] = varied(
    "%t: tensor<8xi32>",
    mapped("%t", "%y = arith.maxsi %x, %km100_i32 : i32", 8, "i32", "i32", "%d")
    + mapped("%d", "%y = arith.maxsi %x, $ : i32", 8, "i32", "i32"),
    "tensor<8xi32>",
    *("%km500_i32", "%km100_i32"),
)
RIGHT["sum is reordered before a rounding"] = after_a_product(
    "f32",
    "$\n%y = math.roundeven %q : f32",
    "%p = arith.addf %x, %k0.25_f32 : f32\n%q = arith.addf %p, %k3.0_f32 : f32",
    "%p = arith.addf %x, %k3.0_f32 : f32\n%q = arith.addf %p, %k0.25_f32 : f32",
)

# Assertions.


def asserted(condition, name="%ok"):
    return f'{name} = arith.cmpi {condition}\ncf.assert {name}, "refused"\n'


def on_two_vectors(before, after):
    body = """%m = tensor.dim %a, %c0 : tensor<?xf32>
    %n = tensor.dim %b, %c0 : tensor<?xf32>
    $
    %part = tensor.extract_slice %b[0] [%m] [1] : tensor<?xf32> to tensor<?xf32>
    %r = arith.mulf %a, %part : tensor<?xf32>"""
    return varied("%a: tensor<?xf32>, %b: tensor<?xf32>", body, "tensor<?xf32>", before, after)


EQUAL, SHORT = asserted("eq, %m, %n : index"), asserted("sle, %n, %c512 : index", "%fits")
WRONG["assertion on shapes is dropped"] = on_two_vectors(EQUAL, "")
WRONG["assertion on shapes is weakened"] = on_two_vectors(EQUAL, EQUAL.replace("eq", "sle"))
WRONG["assertion on a size is off by one"] = on_two_vectors(
    EQUAL + SHORT, EQUAL + SHORT.replace("512", "513")
)
RIGHT["assertions change places"] = on_two_vectors(EQUAL + SHORT, SHORT + EQUAL)
RIGHT["assertion that another implies is dropped"] = on_two_vectors(
    EQUAL + SHORT + asserted("sle, %m, %c600 : index", "%also"), EQUAL + SHORT
)
LOW, HIGH = asserted("sge, %x, %k0_i32 : i32"), asserted("slt, %x, %k900_i32 : i32", "%fits")
GATHER = mapped("%t", "$" + lookup("%at", 900), 8, "i32", "f32")
CLAMPED = "%up = arith.maxsi %x, %k0_i32 : i32\n%at = arith.minsi %up, %k899_i32 : i32\n"
for name, kept in ("lower", HIGH), ("upper", LOW):
    WRONG[f"{name} assertion on ids becomes a clamp"] = varied(
        f"{IDS}, %w: tensor<900xf32>", GATHER, EIGHT, LOW + HIGH + CLAMPED, kept + CLAMPED
    )
WRONG["assertion on ids becomes a read out of bounds"] = varied(
    f"{IDS}, %w: tensor<900xf32>", GATHER.replace("%at", "%x"), EIGHT, LOW + HIGH, LOW
)
WRONG["assertion on the data is dropped"] = on_elements(
    "%y = arith.muli %x, %k5_i32 : i32\n$", "i32", "i32", asserted("ne, %y, %k61725_i32 : i32"), ""
)
