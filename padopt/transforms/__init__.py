"""One file for each rewrite: `plan` only reads and may decline, `apply` writes and cannot fail."""
