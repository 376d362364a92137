"""Locations, errors and remarks. Rendering lives in submodules, imported on use."""

from padopt.diagnostics.location import Location, Source
from padopt.diagnostics.message import Diagnostic, InputError, Note, Severity, error

__all__ = ["Diagnostic", "InputError", "Location", "Note", "Severity", "Source", "error"]
