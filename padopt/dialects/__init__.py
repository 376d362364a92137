"""One module or folder for each dialect, found by its name and loaded on use."""
