"""The process in which a Python subject runs. It speaks the JSON lines of any other command."""

import copy
import hashlib
import importlib
import importlib.util
import inspect
import os
import pickle
import random
import re
import sys
import sysconfig
import tempfile
import time
import traceback
from base64 import b64decode
from collections.abc import Callable, Mapping
from functools import reduce
from pathlib import Path
from typing import IO, Any

import msgspec
import numpy as np

from conjucheck.processes import exit_with_parent

_INSTALLED = tuple(sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib"))


def main() -> None:
    exit_with_parent()
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    with tempfile.TemporaryFile() as printed, Path(os.devnull).open() as nothing:
        os.dup2(nothing.fileno(), 0)
        os.dup2(printed.fileno(), 1)
        function = None
        for line in requests:
            request = msgspec.json.decode(line)
            try:
                if function is None:
                    function, reply = _load(**request)
                    _take(printed)
                else:
                    reply = _call(function, printed, **request)
                encoded = msgspec.json.encode(reply, enc_hook=_as_list)
            except BaseException as error:  # sys.exit() too
                _take(printed)
                encoded = msgspec.json.encode({"error": _describe(error)})
            replies.write(encoded + b"\n")
            replies.flush()


def _load(target: str | None, pickled: str | None, import_path: list[str]) -> tuple[Any, Any]:
    sys.path[:0] = [folder for folder in ("", *import_path) if folder not in sys.path]
    before = set(sys.modules)
    function = _import(target) if target else pickle.loads(b64decode(pickled or ""))
    parameters = [
        parameter
        for parameter in inspect.signature(function).parameters.values()
        if parameter.kind not in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD)
    ]
    # A pickled class carries a random 32-digit name, which is no part of its code.
    code = [
        re.sub(rb"[0-9a-f]{32}", b"", b64decode(pickled or "")),
        *_sources(set(sys.modules) - before),
    ]
    return function, {
        "arguments": [parameter.name for parameter in parameters],
        "optional": [p.name for p in parameters if p.default is not p.empty],
        "digest": hashlib.sha256(b"\0".join(code)).hexdigest(),
    }


def _import(target: str) -> Any:
    place, _, name = target.rpartition(":")
    if not place.endswith(".py"):
        return reduce(getattr, name.split("."), importlib.import_module(place))
    path = Path(place).resolve()
    sys.path.insert(0, str(path.parent))
    module_name = "_subject_" if path.stem in sys.modules else path.stem
    spec: Any = importlib.util.spec_from_file_location(module_name, path)
    sys.modules[module_name] = module = importlib.util.module_from_spec(spec)
    # Not through the bytecode cache, which misses an edit made within the same second.
    exec(compile(path.read_bytes(), path, "exec"), vars(module))
    return reduce(getattr, name.split("."), module)


def _sources(modules: set[str]) -> list[bytes]:
    """The code of the modules that are the user's own, not installed libraries."""
    files = sorted({str(getattr(sys.modules[name], "__file__", None)) for name in modules})
    return [
        Path(file).read_bytes()
        for file in files
        if file.endswith(".py") and not file.startswith(_INSTALLED) and Path(file).is_file()
    ]


def _call(
    function: Callable[..., Any], printed: IO[bytes], arguments: Any, seed: int, order: Any
) -> Any:
    given = _as_arrays(arguments)
    given["X"] = np.asarray(given["X"], order=order)
    passed = copy.deepcopy(given)
    if "rng" in passed:
        passed["rng"] = np.random.default_rng(seed)
    random.seed(seed)
    np.random.seed(seed)  # noqa: NPY002 (so that a subject that uses it can be repeated)

    start = time.perf_counter()
    returned = function(**passed)
    seconds = time.perf_counter() - start

    if text := _take(printed):
        return {"error": f"printed {text[:200]!r} (write to standard error instead)"}
    for name, value in given.items():
        if name != "rng" and not _equal(value, passed[name]):
            return {"error": f"altered its argument {name} (work on a copy)"}
    return {"claim": returned, "seconds": seconds}


def _as_arrays(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: _as_arrays(item) for name, item in value.items()}
    return np.array(value, dtype=float) if isinstance(value, list) else value


def _equal(before: Any, after: Any) -> bool:
    if isinstance(before, dict):
        return before.keys() == after.keys() and all(_equal(before[k], after[k]) for k in before)
    return np.array_equal(before, after)


def _as_list(value: Any) -> Any:
    if isinstance(value, Mapping):
        return dict(value)
    if hasattr(value, "__array__") and np.asarray(value).dtype.kind in "iuf":
        return np.asarray(value, dtype=float).tolist()
    if hasattr(value, "__float__") and not np.iscomplexobj(value) and not np.ndim(value):
        return float(value)
    return f"a {type(value).__name__}"


def _take(printed: IO[bytes]) -> str:
    sys.stdout.flush()
    printed.seek(0)
    text = os.read(printed.fileno(), 1000).decode(errors="replace").strip()
    printed.truncate(0)
    os.lseek(printed.fileno(), 0, os.SEEK_SET)
    return text


def _describe(error: BaseException) -> str:
    libraries = (*_INSTALLED, "<frozen", __file__)
    frames = traceback.extract_tb(error.__traceback__)
    own = [frame for frame in frames if not frame.filename.startswith(libraries)]
    place = f" in {own[-1].name}, line {own[-1].lineno}" if own else ""
    advice = " (pass it as 'file.py:function')" * isinstance(error, pickle.PicklingError)
    return f"raised {type(error).__name__}{place}: {str(error)[:500]}{advice}"


if __name__ == "__main__":
    main()
