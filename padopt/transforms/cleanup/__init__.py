"""Simplifies IR: canonical patterns, CSE, dims, inlining and symbol DCE."""
