"""Writing results so that a failure leaves earlier files as they were."""

from __future__ import annotations

import os
import secrets
import shutil
from collections.abc import Iterable, Mapping
from pathlib import Path

from fcuda_py.ir.diagnostics import Refusal


def refuse_to_overwrite(inputs: Iterable[str | Path], outputs: Iterable[Path]) -> None:
    written = {path.resolve() for path in outputs if not path.is_char_device()}
    for path in inputs:
        if Path(path).resolve() in written:
            raise Refusal("output", f"the output would overwrite '{path}': choose another name")


def make_folder(folder: Path) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise Refusal("output", f"cannot make the folder '{folder}': {error.strerror}") from None


def write_files(contents: Mapping[Path, str | bytes]) -> None:
    """Write all the files or none: each goes to a neighbour first, and is then moved in."""
    drafts: dict[Path, Path] = {}
    devices: dict[Path, bytes] = {}
    path = Path()
    try:
        for path, content in contents.items():
            data = content.encode() if isinstance(content, str) else content
            if path.is_dir():
                raise Refusal("output", f"cannot write '{path}': it is a folder")
            if path.exists() and not path.is_file():  # such as /dev/null, which must stay
                devices[path] = data
                continue
            target = path.resolve()
            drafts[target] = draft = target.with_name(f".fcuda-{secrets.token_hex(8)}")
            draft.write_bytes(data)
            if target.exists():
                shutil.copymode(target, draft)
        for path, data in devices.items():
            path.write_bytes(data)
        for path, draft in drafts.items():
            os.replace(draft, path)
    except OSError as error:
        raise Refusal("output", f"cannot write '{path}': {error.strerror}") from None
    finally:
        for draft in drafts.values():
            if draft.exists():
                draft.unlink()
