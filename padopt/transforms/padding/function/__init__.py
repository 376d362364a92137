"""Pads whole functions: at the entry, through every op that padding can cross, and to the exit.

| Module | Its job |
|---|---|
| `align`, `propagate`, `bucket`, `softmax` | choose which dim classes grow, and by how much |
| `growth` | says how each dim of each op grows |
| `demands` | works out, backwards, what each tensor's padding should hold |
| `tensors` | gets a tensor at a padded shape: cuts, pads and border fills |
| `engine`, `structured` | replace the ops, and mend the padding where an op would read it |
| `boundary` | moves the outermost pads and cuts into the signature |
"""
