"""Changes how a tensor's elements are laid out: linalg.pack and all its patterns."""
