"""Text to tokens, and the LALR loop that follows the tables of a grammar."""
