module attributes {transform.with_named_sequence} {
  transform.named_sequence @mark(%op: !transform.any_op {transform.readonly}) {
    transform.annotate %op "marked" : !transform.any_op
    transform.yield
  }
  transform.named_sequence @mark_returns(%root: !transform.any_op {transform.readonly}) {
    %found = transform.structured.match ops{["func.return"]} in %root : (!transform.any_op) -> !transform.any_op
    transform.include @mark failures(propagate) (%found) : (!transform.any_op) -> ()
    transform.yield
  }
}
