"""Runs transform scripts: handles, their invalidation, and one thin adapter for each op."""
