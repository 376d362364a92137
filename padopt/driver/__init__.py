"""From text and settings to text and diagnostics. Writes no file and no stream."""

from padopt.driver.outcome import Outcome, Status, failure, worst
from padopt.driver.run import process
from padopt.driver.settings import Settings

__all__ = ["Outcome", "Settings", "Status", "failure", "process", "worst"]
