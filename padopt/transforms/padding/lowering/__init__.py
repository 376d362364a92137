"""Rewrites a tensor.pad as other ops."""
