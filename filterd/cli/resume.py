"""filterd resume"""

from filterd.cli.pause import add_arguments, run

__all__ = ["add_arguments", "run"]
