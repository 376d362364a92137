"""Pads ops and whole functions, and lowers and fuses pads."""
