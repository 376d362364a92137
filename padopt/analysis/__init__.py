"""Questions about IR that change nothing: value bounds, effects, speculation."""
