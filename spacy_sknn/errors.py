"""Errors and warnings that name options, which Python and the command spell differently."""

import shlex
from dataclasses import dataclass


@dataclass(frozen=True)
class Option:
    """An option that a message names, with the value to give it, if there is one."""

    name: str
    value: bool | int | str | list[str] | None = None

    def __str__(self) -> str:
        return self.name if self.value is None else f"{self.name}={self.value!r}"

    def for_command(self) -> str:
        """Return the option as it is written on the command line."""
        flag = "--" + self.name.replace("_", "-")
        if self.value is None or self.value is True:
            return flag
        value = ",".join(self.value) if isinstance(self.value, list) else str(self.value)
        return f"{flag} {shlex.quote(value)}"


@dataclass(frozen=True)
class Remedy:
    """Advice that is worded separately for Python and for the command, such as a method call."""

    python: str
    command: str

    def __str__(self) -> str:
        return self.python

    def for_command(self) -> str:
        """Return the wording for the command line."""
        return self.command


Part = str | Option | Remedy


class Message(Exception):
    """An exception whose arguments are the parts of its text. `str` spells its options for Python."""

    def __init__(self, *parts: Part) -> None:
        super().__init__(*parts)

    def __str__(self) -> str:
        return "".join(map(str, self.args))

    def for_command(self) -> str:
        """Return the text with its options spelled for the command line."""
        return "".join(part if isinstance(part, str) else part.for_command() for part in self.args)

    @property
    def options(self) -> list[Option]:
        """The options that the text names."""
        return [part for part in self.args if isinstance(part, Option)]


class OptionError(Message, ValueError):
    """A ValueError that names options.

    For example, `OptionError("a span ends inside a token. Use ", Option("misaligned", "skip"), ".")`.
    """


class OptionWarning(Message, UserWarning):
    """A warning that names options: `warnings.warn(OptionWarning(...))`."""


def parts_of(error: BaseException | str) -> tuple[Part, ...]:
    """Return the parts of any error's text, so that a longer message can quote it with its options."""
    return error.args if isinstance(error, Message) else (str(error),)
