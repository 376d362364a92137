"""The script ops that show or mark what a handle holds."""

from padopt.dialects.transform.handles import OPS, PARAMS, VALUES, ScriptOp, TargetOp
from padopt.ir import Operand, OptionalOperand
from padopt.ir import properties as prop
from padopt.ir.constraints import either


class PrintOp(ScriptOp):
    name = "transform.print"
    target = OptionalOperand(OPS)
    label = prop.string().stored_as("name").optional()
    assume_verified = prop.flag()
    use_local_scope = prop.flag()
    skip_regions = prop.flag()
    format = " {target}{attrs}{target? : {type(target)}}"


class EmitRemarkAtOp(ScriptOp):
    name = "transform.debug.emit_remark_at"
    at = Operand(either(OPS, VALUES))
    message = prop.bare_string()
    format = " {at}, {message}{attrs} : {type(at)}"


class EmitParamAsRemarkOp(ScriptOp):
    name = "transform.debug.emit_param_as_remark"
    param = Operand(PARAMS)
    anchor = OptionalOperand(OPS)
    message = prop.bare_string().optional()
    format = (
        " {param}{message?, {message}}{anchor? at {anchor}}{attrs}"
        " : {type(param)}{anchor?, {type(anchor)}}"
    )


class AnnotateOp(TargetOp):
    name = "transform.annotate"
    key = prop.bare_string().stored_as("name")
    param = OptionalOperand(PARAMS)
    format = " {target} {key}{attrs}{param? = {param}} : {type(target)}{param?, {type(param)}}"


class VerifyOp(TargetOp):
    name = "transform.verify"
    format = " {target}{attrs} : {type(target)}"
