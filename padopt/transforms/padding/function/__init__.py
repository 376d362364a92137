"""Pads whole functions: at the entry, through every op that padding can cross, and to the exit.

| Module | Its job |
|---|---|
| `align`, `propagate`, `bucket` | choose which dim classes grow, and by how much, for the core |
| `unit_dims`, `merged_dims` | for `align`: which unit dims are the same, and which factors grow |
| `static_sizes`, `dispatch` | for `bucket`: the growth in one body, and the choice of a body |
| `outline`, `dynamic_ops` | for `bucket`: a function for each body, and what stays dynamic |
| `boundary` | moves the outermost pads and unpads into the signature |
| `remarks` | says where padding stops, and why |
"""
