"""Runs IR on NumPy.

Ops are read through their operands and attributes alone. No shape, bounds or fold rule of a
dialect is used here, so that a fault in one cannot hide itself.
"""
