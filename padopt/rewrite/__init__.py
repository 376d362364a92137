"""The builder, the rewriter and the greedy pattern driver. Import from the submodules."""
