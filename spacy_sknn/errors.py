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
        flag = "--" + self.name.replace("_", "-")
        if self.value is None or self.value is True:
            return flag
        value = ",".join(self.value) if isinstance(self.value, list) else str(self.value)
        return f"{flag} {shlex.quote(value)}"


@dataclass(frozen=True)
class Remedy:
    """A step that is not the same option in Python and in the command, such as a method call."""

    python: str
    command: str

    def __str__(self) -> str:
        return self.python

    def for_command(self) -> str:
        return self.command


Part = str | Option | Remedy


class Message(Exception):
    """Its arguments are the parts of its text, in order. `str` spells the options for Python."""

    def __init__(self, *parts: Part) -> None:
        super().__init__(*parts)

    def __str__(self) -> str:
        return "".join(map(str, self.args))

    def for_command(self) -> str:
        return "".join(part if isinstance(part, str) else part.for_command() for part in self.args)

    @property
    def options(self) -> list[Option]:
        return [part for part in self.args if isinstance(part, Option)]


class OptionError(Message, ValueError):
    """For example, `OptionError("a span ends inside a token. Use ", Option("misaligned", "skip"), ".")`."""


class OptionWarning(Message, UserWarning):
    """The same as a warning: `warnings.warn(OptionWarning(...))`."""


def parts_of(error: BaseException | str) -> tuple[Part, ...]:
    """For quoting any error within a longer message, without losing its options."""
    return error.args if isinstance(error, Message) else (str(error),)
