"""Tokens to IR: the outline of a file, its ops, and their types and attributes."""
