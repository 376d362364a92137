"""Builders and small queries that rewrites of several subjects share."""
