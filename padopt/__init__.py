"""A standalone mlir-opt for padding."""
