"""Checks that two programs compute the same, by running both on the interpreter.

`equivalence.check` is the entry point. No shape, bounds or fold rule of the rewrites is used here,
so that a fault in one of them cannot hide itself.
"""
