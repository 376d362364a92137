"""Pads whole functions: at the entry, through every op that padding can cross, and to the exit.

| Module | Its job |
|---|---|
| `align`, `propagate`, `bucket` | choose which dim classes grow, and by how much, for the core |
| `unit_dims` | chooses which dims of size 1 are the same across a reshape |
| `boundary` | moves the outermost pads and unpads into the signature |
| `remarks` | says where padding stops, and why |
"""
