"""The lines of a flagfile, which may be written as for absl or as for a shell.

A line has flags, and then perhaps a comment. A value runs up to the next flag or comment, so it may
have spaces in it. A value in quotes may hold anything else too, except for a line break.
"""

import re

from negjax.errors import SettingsError

_COMMENT = r"#|//"
# The blanks before another flag or a comment, or a shell's backslash at the end of a line.
_END = rf"\s*$|\s+(?=[-\u2013\u2014]+[A-Za-z]|{_COMMENT})|\s+\\$"
_QUOTES = {'"': '"', "'": "'", "\u201c": "\u201d", "\u2018": "\u2019"}
_QUOTED = "|".join(f"{opening}.*?{closing}" for opening, closing in _QUOTES.items())
_FLAG = re.compile(
    rf"(?P<name>--?\w+)(?:\s*=(?:\s*(?P<quoted>{_QUOTED})|(?P<plain>.*?)))?(?:{_END})"
)


def is_title(line: str) -> bool:
    """Whether a line is some words of prose, which cannot be flags with or without their dashes."""
    return bool(re.fullmatch(r"[A-Z]\S* [^=_]+", line.strip())) and not re.search(r"\s-", line)


def split(line: str, where: str) -> list[str]:
    """Returns the flags on a line, as arguments. `where` begins any error message."""
    rest = line.strip()
    arguments = []
    while rest and not re.match(_COMMENT, rest):
        match = _FLAG.match(rest)
        plain = (match["plain"] or "").strip() if match else ""
        if not match or plain[:1] in _QUOTES:
            raise SettingsError(
                f"{where}{rest[:60]!r} is not a flag. Write --name=value, --name or --noname, "
                "close any quotes, and begin a comment with #."
            )
        value = match["quoted"][1:-1] if match["quoted"] else plain
        has_value = match["quoted"] or match["plain"] is not None
        arguments.append(f"{match['name']}={value}" if has_value else match["name"])
        rest = rest[match.end() :]
    return arguments


def as_line(flag: str) -> str:
    """Returns a line that gives this argument, with its value in quotes only if it needs them."""
    name, _, value = flag.partition("=")
    for line in (flag, *(f"{name}={a}{value}{b}" for a, b in _QUOTES.items())):
        try:
            if split(line, "") == [flag]:
                return line
        except SettingsError:
            continue
    return flag
