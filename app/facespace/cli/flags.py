"""The options that a refusal names, as they are typed on the command line.

The service names an option as HTTP clients know it, in backticks: `depth`, or `depth=2`.
"""

import re
import shlex
from collections.abc import Container
from typing import Any

_OPTION = re.compile(r"`(\w+)(?:=([^`]+))?`")


def options_of(command: Any) -> set[str]:
    """The flags of a command that Typer has built, and of the commands below it."""
    below = getattr(command, "commands", {}).values()
    return {flag for each in command.params for flag in each.opts}.union(*map(options_of, below))


def with_flags(message: str, options: Container[str]) -> str:
    def typed(found: re.Match[str]) -> str:
        flag, value = "--" + found[1].replace("_", "-"), found[2]
        if flag not in options:
            return found[0]
        return f"`{flag} {shlex.quote(value)}`" if value else f"`{flag}`"

    return _OPTION.sub(typed, message)
