"""Users' text, made safe to print."""

# Hangul's fillers are the only letters that Unicode says to draw as nothing.
BLANK_LETTERS = frozenset("\u115f\u1160\u3164\uffa0")


def escaped(character: str) -> str:
    return character.encode("unicode_escape").decode()


def printable(text: object) -> str:
    """One line on which every character shows: a newline, an escape code or an invisible one is spelt out."""
    return "".join(c if c.isprintable() and c not in BLANK_LETTERS else escaped(c) for c in str(text))
