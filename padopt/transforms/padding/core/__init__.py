"""The padding core, which `--pad`, `--align`, `--bucket`, `--propagate-padding` and `--pack` share.

It names no op: what it knows of each kind stands in a `PaddingModel`, in `padding.models`.

| Module | Its job |
|---|---|
| `model` | the `PaddingModel` interface, and its registry |
| `dim_classes` | joins the dims that must grow together |
| `factors`, `windows` | split merged dims, and widen those that a window slides over |
| `growth` | says how each dim of each op grows |
| `masks` | keeps added iterations out of the results: by a neutral value, a select or a branch |
| `demands` | works out, backwards, what each tensor's padding should hold |
| `tensors`, `conversions` | get a tensor at a padded shape: pad, unpad, and reset the padding |
| `engine` | has each op's model build it on padded tensors |
"""
