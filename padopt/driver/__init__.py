"""From text and settings to text and diagnostics. Writes no file and no stream."""

from padopt.driver.outcome import Outcome, Status, failure, worst
from padopt.driver.run import Settings, process

__all__ = ["Outcome", "Settings", "Status", "failure", "process", "worst"]
