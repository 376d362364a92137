"""Replaces the hex digits of weights by short stand-ins, so that comparing texts copies little."""

import os
from collections.abc import Iterable, Iterator

from padopt.syntax.lexing.lexer import digits_of_weights


class Abridger:
    """Equal digits get the same stand-in in all the texts that one instance abridges."""

    def __init__(self) -> None:
        # The delimiter is random so that no input contains it. It never reaches the output.
        self._delimiter = f"<{os.urandom(16).hex()}>"
        self._places: list[tuple[str, range]] = []
        """For the number in each stand-in, the text that first had those digits, and where."""
        self._numbers_by_hash: dict[int, int] = {}

    def abridge(self, pieces: Iterable[str]) -> str:
        """The pieces joined, with a stand-in for each long run of digits."""
        return "".join(part for piece in pieces for part in self._abridged_parts(piece))

    def restore(self, abridged: str) -> str:
        """The text with the digits back in the place of each stand-in."""
        parts = abridged.split(self._delimiter)
        parts[1::2] = [self._digits(int(number)) for number in parts[1::2]]
        return "".join(parts)

    def _abridged_parts(self, text: str) -> Iterator[str]:
        done = 0
        for place in digits_of_weights(text):
            digits = text[place.start : place.stop]
            # After a stray `"0x` in a comment, the next quote may be lines away.
            if "\n" in digits or "\r" in digits:
                continue
            number = self._numbers_by_hash.get(hash(digits))
            if number is None or self._digits(number) != digits:
                number = self._numbers_by_hash[hash(digits)] = len(self._places)
                self._places.append((text, place))
            yield f"{text[done : place.start]}{self._delimiter}{number}{self._delimiter}"
            done = place.stop
        yield text[done:]

    def _digits(self, number: int) -> str:
        text, place = self._places[number]
        return text[place.start : place.stop]
