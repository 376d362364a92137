from tests.support.command import installed, padopt  # noqa: F401 (fixtures)
