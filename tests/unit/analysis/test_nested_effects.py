import padopt
from padopt.analysis.effects import first_with_effects


def test_the_first_effect_in_the_text_is_found_and_none_after_the_op():
    module = padopt.parse("""func.func @f(%c: i1) {
      scf.if %c { scf.if %c { } }
      scf.if %c { scf.if %c { } else { "a.first"() : () -> () } "a.second"() : () -> () }
        else { "a.third"() : () -> () }
      return
    }""")
    pure, impure, _ = module.regions[0].block.first.regions[0].block.ops
    assert first_with_effects(pure) is None
    assert first_with_effects(impure).name == "a.first"
