"""Neutral values: what a linalg op's operands may be padded with, judged from its body."""
