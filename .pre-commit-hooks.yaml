- id: padopt
  name: padopt
  description: Run the passes in `args` on MLIR files in place, keeping names and comments.
  entry: padopt --in-place --split-input-file
  language: python
  files: \.mlir$
- id: padopt-check
  name: padopt (check)
  description: Show a diff and fail if the passes in `args` would change an MLIR file.
  entry: padopt --diff --split-input-file
  language: python
  files: \.mlir$
