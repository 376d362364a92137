"""Whether an op may run earlier than the program runs it, or where it does not run it at all."""
