"""The `memory-course` command.

Each subcommand is a module with `add_arguments` and `run`. It imports LangChain only inside `run`,
so that `--help` is instant.
"""

import argparse
import pkgutil
import sys
from collections.abc import Sequence
from importlib import import_module


def main(argv: Sequence[str] | None = None) -> int:
    """Run one subcommand and return its exit status."""
    parser = argparse.ArgumentParser(
        prog="memory-course", description="Conversational Memory with LangChain"
    )
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for found in pkgutil.iter_modules(__path__):
        module = import_module(f"{__name__}.{found.name}")
        command = commands.add_parser(found.name, help=module.__doc__, description=module.__doc__)
        module.add_arguments(command)
        command.set_defaults(run=module.run)
    arguments = parser.parse_args(argv)
    try:
        return int(arguments.run(arguments))
    except KeyboardInterrupt:
        return 130
    except Exception as error:
        from langchain_core.exceptions import LangChainException

        if not isinstance(error, ValueError | OSError | RuntimeError | LangChainException):
            raise
        print(f"memory-course: {error}", file=sys.stderr)
        return 1
