"""Moves pads, slices and other ops out of loops."""
