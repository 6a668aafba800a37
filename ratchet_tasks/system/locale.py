"""Working in UTF-8, as a suite's files are, whatever the machine's locale."""

import os
import sys

IS_UTF8 = sys.getfilesystemencoding() == "utf-8"


def restart_in_utf8_mode(started_in: str | os.PathLike[str] = ".") -> None:
    """Restarts this process if need be: Python fixes the encoding of paths and arguments at its start.

    Commands would inherit PYTHONUTF8, so it uses the option.
    """
    if not IS_UTF8:
        sys.stdout.flush()
        os.chdir(started_in)
        os.execv(sys.executable, [sys.executable, "-X", "utf8", *sys.orig_argv[1:]])
