"""The user's own text: names, comments and layout, recorded when read and printed again."""
