"""The passes that ship with padopt: `foo_bar.py` holds the pass of `--foo-bar`."""
