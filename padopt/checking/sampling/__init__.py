"""Compares two functions by running both on test inputs."""
