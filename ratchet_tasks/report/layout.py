"""Indenting and cutting text."""


def indented(text: str, margin: str = "  ") -> str:
    return margin + text.replace("\n", f"\n{margin}")


def hanging(text: str, width: int) -> str:
    """Indents each line but the first."""
    return text.replace("\n", "\n" + " " * width)


def shorten(text: str, limit: int) -> str:
    """Cuts out the middle: the start says what failed, and the end of a command's output says why."""
    if len(text) <= limit:
        return text
    start, end = text[: limit // 3], text[len(text) - (limit - limit // 3) :]
    return f"{start} [… {len(text) - limit:,} characters left out …] {end}"


def clip(text: str, limit: int) -> str:
    """Like `shorten`, by lines."""
    lines = text.split("\n")
    if len(lines) <= limit + 1:
        return text
    start, end = lines[: limit // 2], lines[len(lines) - limit // 2 :]
    return "\n".join([*start, f"[… {len(lines) - len(start) - len(end):,} lines left out …]", *end])
