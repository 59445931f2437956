"""Make commands behave the same in every locale."""

import io
import locale
import os
import sys


def use_utf8() -> None:
    """Names of files and users, files and piped output are UTF-8. A terminal gets what it can show."""
    if sys.getfilesystemencoding() != "utf-8" and "utf8" not in sys._xoptions:
        # Python settles this as it starts.
        os.execv(sys.executable, [sys.executable, "-X", "utf8", *sys.orig_argv[1:]])
    for stream in sys.stdout, sys.stderr:
        if isinstance(stream, io.TextIOWrapper):
            encoding = locale.getencoding() if stream.isatty() else stream.encoding
            stream.reconfigure(encoding=encoding, errors="backslashreplace")
