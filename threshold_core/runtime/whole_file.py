"""Writes a file whole or not at all."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from threshold_core.domain.errors import BadInput


@contextmanager
def whole_file(path: Path) -> Iterator[IO[bytes]]:
    """Only its owner can read the file, and it replaces an older one only once it is on disk.

    What is being written has no name until it is complete, so that even a process that is killed leaves no draft.
    """
    try:
        target = path.resolve()
        if target.exists() and not target.is_file():
            raise BadInput(f"{path} cannot be written: it is not a regular file.")
        with tempfile.TemporaryFile(dir=target.parent) as unnamed:
            yield unnamed
            unnamed.seek(0)
            with tempfile.NamedTemporaryFile(dir=target.parent, delete=False) as draft:
                try:
                    shutil.copyfileobj(unnamed, draft)
                    draft.flush()
                    os.fsync(draft)
                    Path(draft.name).replace(target)
                finally:
                    Path(draft.name).unlink(missing_ok=True)
    except OSError as error:
        raise BadInput(f"{path} cannot be written: {error.strerror}.") from None
