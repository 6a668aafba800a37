"""The ways in which work stops short without being a bug."""


class Refusal(Exception):
    """Bad input, found before anything was judged or changed. The message names the fix."""


class Unavailable(Exception):
    """The machine or a service kept the work from being done. Never the fault of the judged code."""


class Cancelled(Exception):
    """The user interrupted the work."""


def describe(error: Exception) -> str:
    if isinstance(error, OSError) and error.strerror:
        name = error.filename2 or error.filename
        name = name.decode(errors="replace") if isinstance(name, bytes) else name
        return f"{name}: {error.strerror}" if isinstance(name, str) else error.strerror
    return str(error) or type(error).__name__
