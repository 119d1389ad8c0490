"""Writing into a folder that the user may have worked in.

A record of what we wrote last time tells the user's changes from ours. A changed file stays if we
have nothing new for it. If we have, nothing at all is written: old and new files would not fit.
"""

from __future__ import annotations

import contextlib
import hashlib
import json
from collections.abc import Mapping
from pathlib import Path

from fcuda_py.ir.diagnostics import Refusal
from fcuda_py.support.files import make_folder, write_files

RECORD = ".fcuda-files.json"


def update_folder(folder: Path, files: Mapping[str, str | bytes], *, force: bool) -> list[str]:
    """Returns the names of the changed files that were kept."""
    if folder.exists() and not folder.is_dir():
        raise Refusal("output", f"cannot write a project into '{folder}': it is not a folder")
    before = _recorded(folder)
    new = {name: _digest(content) for name, content in sorted(files.items())}
    present = {name: _digest_at(folder / name) for name in {**before, **new}}
    changed = [] if force else [n for n in new if present[n] not in (None, new[n], before.get(n))]
    if conflicts := [name for name in changed if before.get(name) != new[name]]:
        message = f"'{folder}' has files of yours that would be overwritten: {', '.join(conflicts)}"
        raise Refusal("output", f"{message}; move them away, or give --force")

    contents = {folder / n: files[n] for n in new if n not in changed and present[n] != new[n]}
    _write({**contents, folder / RECORD: json.dumps(new, indent=1) + "\n"})
    for name in before:
        if name not in new and present[name] == before[name]:
            with contextlib.suppress(OSError):
                (folder / name).unlink()
    return changed


def _digest(content: str | bytes) -> str:
    return hashlib.sha256(content.encode() if isinstance(content, str) else content).hexdigest()


def _digest_at(path: Path) -> str | None:
    try:
        return _digest(path.read_bytes()) if path.is_file() else None
    except OSError as error:
        raise Refusal("output", f"cannot read '{path}': {error.strerror}") from None


def _recorded(folder: Path) -> dict[str, str]:
    """Without a usable record, every file counts as the user's."""
    try:
        record = dict(json.loads((folder / RECORD).read_bytes()))
        root = folder.resolve()
        return {n: d for n, d in record.items() if (root / n).resolve().is_relative_to(root)}
    except (OSError, ValueError, TypeError):
        return {}


def _write(contents: Mapping[Path, str | bytes]) -> None:
    """Write the files and make their folders, or leave neither behind."""
    missing = sorted(
        {parent for path in contents for parent in path.parents if not parent.exists()}
    )
    try:
        for parent in missing:
            make_folder(parent)
        write_files(contents)
    except BaseException:
        for parent in reversed(missing):
            with contextlib.suppress(OSError):
                parent.rmdir()
        raise
