"""filterd block"""

from filterd.cli.allow import add_arguments, run

__all__ = ["add_arguments", "run"]
