"""A user's statement, from a Python file."""

import sys
import traceback
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib.machinery import SourceFileLoader
from importlib.util import module_from_spec, spec_from_loader
from pathlib import Path

from kreinopt.errors import FormulationError, InputError, KreinoptError
from kreinopt.formulations import Formulation


def file_and_class(text: str) -> tuple[Path, str]:
    file, _, name = text.rpartition(":")
    return (Path(file), name) if file and name.isidentifier() else (Path(text), "")


def load_formulation(text: str) -> Formulation:
    """Run FILE, and make an instance of its CLASS. A file that defines one formulation needs no CLASS."""
    path, name = file_and_class(text)
    if not path.is_file():
        raise InputError(f"--formulation takes FILE:CLASS, and there is no file {path}.")
    loader = SourceFileLoader(f"_formulation_{path.stem}", str(path.resolve()))
    spec = spec_from_loader(loader.name, loader)
    assert spec is not None
    module = sys.modules[loader.name] = module_from_spec(spec)  # dataclasses look their module up
    sys.path.append(str(path.resolve().parent))  # for the files beside it
    with blaming_formulations([text]):
        loader.exec_module(module)
    found = {key: v for key, v in vars(module).items() if isinstance(v, type) and issubclass(v, Formulation)}
    own = [key for key, kind in found.items() if kind.__module__ == loader.name]
    name = name or (own[0] if len(own) == 1 else "")
    if name not in found:
        fault = f"it has no Formulation called {name!r}" if name else "name a class, as in FILE:CLASS"
        raise InputError(f"{path}: {fault}. It defines: {', '.join(own) or 'none'}.")
    try:
        return found[name]()
    except TypeError as error:
        raise FormulationError(f"{path}: every field of {name} needs a default: {error}") from error


@contextmanager
def blaming_formulations(texts: Sequence[str] | None) -> Iterator[None]:
    """A fault in the user's own code becomes a short message with its line. Any other passes through."""
    files = {str(path.resolve()): path for path, _ in map(file_and_class, texts or ())}
    try:
        yield
    except KreinoptError:
        raise
    except Exception as error:
        places = [(frame.filename, frame.lineno) for frame in traceback.extract_tb(error.__traceback__)]
        cause = str(error)
        if isinstance(error, SyntaxError):
            places.append((error.filename or "", error.lineno))
            cause = error.msg
        if own := [f"{files[file]}, line {line}" for file, line in places if file in files]:
            raise FormulationError(f"{own[-1]}: {type(error).__name__}: {cause}") from error
        if isinstance(error, NotImplementedError) and files:
            raise FormulationError(cause) from error
        raise
