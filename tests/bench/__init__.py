"""The benchmark: `python -m tests.bench`. docs/speed.md has its figures and its method."""
