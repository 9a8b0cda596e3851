"""A subject: something that can be started in a process and asked about cases."""

import hashlib
import inspect
import os
import shlex
import shutil
import sys
import uuid
from base64 import b64encode
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import cloudpickle

from conjucheck.errors import UsageError

ENGINE = "conjucheck.subjects.engine:engine"


@dataclass(frozen=True)
class Subject:
    """Python code has a `target` or is `pickled`; anything else has a `command`."""

    name: str
    target: str | None = None
    pickled: str | None = field(default=None, repr=False)
    command: tuple[str, ...] | None = None
    arguments: tuple[str, ...] = ()
    optional: tuple[str, ...] = ()  # those of its arguments that have defaults
    digest: str = ""
    place: str | None = None  # what names a pickled function on a command line, if anything does
    # No run inherits another's process, where an edited module could still be loaded.
    sitting: str = field(default_factory=lambda: uuid.uuid4().hex)
    folder: str = field(default_factory=lambda: str(Path.cwd()))
    import_path: tuple[str, ...] = field(default_factory=lambda: tuple(map(str, sys.path)))

    @classmethod
    def of(cls, source: "str | Callable[..., Any] | None") -> "Subject":
        """From `file.py:function`, `package.module:function`, a callable, or None (the engine)."""
        if source is None:
            return cls("the closed_form engine", target=ENGINE)
        if isinstance(source, str):
            if not all(source.rpartition(":")):
                raise UsageError(
                    "Name the subject as file.py:function or package.module:function, "
                    f"not {source!r}."
                )
            return cls(source, target=source)
        if not callable(source):
            raise UsageError(f"The subject must be a function, not {type(source).__name__}.")
        name = getattr(source, "__name__", type(source).__name__)
        return cls(name, pickled=_pickle(source), place=_place(source))

    @classmethod
    def of_command(cls, command: str, arguments: Sequence[str]) -> "Subject":
        """A program that reads cases and writes claims as JSON lines."""
        try:
            words = tuple(shlex.split(command))
        except ValueError as error:
            raise UsageError(f"Can't read the command {command!r}: {error}.") from error
        if not words or not shutil.which(words[0]):
            raise UsageError(f"The command {command!r} names no program that can be found.")
        files = [Path(word).read_bytes() for word in words if Path(word).is_file()]
        digest = hashlib.sha256(b"\0".join([command.encode(), *files])).hexdigest()
        return cls(command, command=words, arguments=tuple(arguments), digest=digest)

    def taking(self, offers: Mapping[str, Sequence[str]]) -> "Subject":
        """With the arguments that it will be passed, if each family here offers what it needs."""
        passed = [name for name in self.arguments if any(name in o for o in offers.values())]
        for name in self.arguments:
            for family, offered in offers.items():
                if name not in offered and (name in passed or name not in self.optional):
                    raise UsageError(
                        f"{self.name} takes {name!r}, which the family {family!r} doesn't supply. "
                        f"It supplies: {', '.join(offered)}."
                    )
        if missing := [name for name in ("X", "y") if name not in self.arguments]:
            raise UsageError(f"{self.name} must take an argument named {missing[0]!r}.")
        return replace(self, arguments=tuple(passed))


def _place(function: Callable[..., Any]) -> str | None:
    module, name = inspect.getmodule(function), getattr(function, "__name__", "")
    file = Path(getattr(module, "__file__", None) or "")
    if module is None or getattr(module, name, None) is not function or file.suffix != ".py":
        return None
    if module.__name__ != "__main__" and file.with_name("__init__.py").exists():
        return f"{module.__name__}:{name}"
    return f"{os.path.relpath(file)}:{name}"


def _pickle(function: Callable[..., Any]) -> str:
    """By value, as another process may be unable to import a notebook or a test module."""
    module = inspect.getmodule(getattr(function, "func", function))
    by_value = module is not None and sys.modules.get(module.__name__) is module
    if by_value:
        cloudpickle.register_pickle_by_value(module)
    try:
        return b64encode(cloudpickle.dumps(function)).decode()
    except Exception as error:
        raise UsageError(
            f"The subject can't be sent to its own process ({error}). "
            "Put it in a file and pass 'file.py:function'."
        ) from error
    finally:
        if by_value:
            cloudpickle.unregister_pickle_by_value(module)
