"""The padding core, which `--pad`, `--align`, `--bucket`, `--propagate-padding` and `--pack` share.

It names no op: what it knows of each kind stands in a `PaddingModel`, in `padding.models`.

| Module | Its job |
|---|---|
| `model` | the `PaddingModel` interface, and its registry |
| `dim_classes` | joins the dims that must grow together |
| `growth` | says how each dim of each op grows |
| `masks` | keeps added iterations out of the results: by a neutral value, a select or a branch |
| `demands` | works out, backwards, what each tensor's padding should hold |
| `tensors` | gets a tensor at a padded shape: pads, unpads, and resets the padding |
| `engine` | has each op's model build it on padded tensors |
"""
