"""Writes output to stdout, to a device or over a file, without losing what is already there."""

import errno
import os
import re
import stat
import sys
from collections.abc import Iterator, Sequence
from typing import BinaryIO

from padopt.cli.files import bytes_of
from padopt.diagnostics import Note, error

_SLICE = 1 << 18
_MOST_LINKS = 40


def write_stdout(*pieces: str) -> None:
    if not any(pieces):
        return
    try:
        stdout = bytes_of(sys.stdout)
        sys.stdout.flush()
        _write(stdout, pieces)
    except BrokenPipeError:
        raise
    except OSError as fault:
        raise error("cannot-write", f"cannot write to stdout: {fault.strerror}", None) from None


def digest_of(text: str) -> bytes:
    """A hash of the text as a file holds it, for the `expected` argument of `write_file`."""
    from hashlib import sha256

    digest = sha256()
    for data in _encoded([text]):
        digest.update(data)
    return digest.digest()


def write_file(path: str, *pieces: str, expected: bytes | None = None) -> None:
    """Write to a path, keeping a file's owner, mode, extended attributes and symbolic links.

    If `expected` is given, the path must be a regular file that still has that digest.
    Raises InputError.
    """
    if path in ("-", "/dev/stdout"):
        write_stdout(*pieces)
        return
    try:
        target = _follow_links(path)
        process = _process_of_descriptor(target)
        if process is None and (os.path.isfile(target) or not os.path.exists(target)):
            _replace(path, target, pieces, expected)
        elif expected is not None:
            raise OSError(errno.EINVAL, "it is not a regular file")
        else:
            # Opening /dev/stderr anew would not share the position of the log behind it.
            is_ours = process == os.getpid()
            place = int(os.path.basename(target)) if is_ours else target
            with open(place, "wb" if is_ours else "ab", closefd=not is_ours) as device:
                _write(device, pieces)
    except BrokenPipeError:
        raise
    except OSError as fault:
        raise error("cannot-write", f"cannot write {path}: {fault.strerror}", None) from None


def _follow_links(path: str) -> str:
    """The path that a chain of symbolic links leads to, stopping at a file descriptor.

    `os.path.realpath` will not do: it turns `a.mlir/` and `missing/../a.mlir` into `a.mlir`.
    """
    for _ in range(_MOST_LINKS):
        if not os.path.islink(path) or _process_of_descriptor(path) is not None:
            return path
        path = os.path.join(os.path.dirname(path), os.readlink(path))
    raise OSError(errno.ELOOP, os.strerror(errno.ELOOP))


def _process_of_descriptor(path: str) -> int | None:
    """The id of the process whose file descriptor a path such as /dev/fd/2 names, if any."""
    folder, name = os.path.split(path)
    if not re.fullmatch(r"[0-9]{1,9}", name):
        return None
    found = re.fullmatch(r"/dev/fd|/proc/([0-9]+)(?:/task/[0-9]+)?/fd", os.path.realpath(folder))
    return int(found[1] or os.getpid()) if found else None


def _replace(path: str, target: str, pieces: Sequence[str], expected: bytes | None) -> None:
    """Write a draft beside `target`, the file that `path` leads to, and rename it over that."""
    exists = os.path.exists(target)
    if exists:
        _check_writable(target)
    draft = os.path.join(os.path.dirname(target), f".padopt-{os.urandom(8).hex()}")
    # The draft of a private file must not be readable before it gets that file's mode.
    descriptor = os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600 if exists else 0o666)
    is_only_copy = False
    try:
        with open(descriptor, "wb") as file:
            _write(file, pieces)
            os.fsync(descriptor)
        can_rename = not exists or _copy_metadata(target, draft)
        # This comes last, to leave the least time for a save between the check and the rename.
        if expected is not None and not _has_digest(target, expected):
            message = f"{path} changed while padopt ran, so it was left as it is"
            raise error("cannot-write", message, None, Note("run the command again"))
        if can_rename:
            os.replace(draft, target)
            return
        with open(os.open(target, os.O_WRONLY), "wb") as file:
            is_only_copy = True
            _write(file, pieces)
            file.truncate()
            os.fsync(file.fileno())
        is_only_copy = False
    except OSError as fault:
        if is_only_copy:
            raise OSError(fault.errno, f"{fault.strerror}; its new text is in {draft}") from None
        raise
    finally:
        if not is_only_copy and os.path.exists(draft):
            os.unlink(draft)


def _check_writable(path: str) -> None:
    """Raise OSError for a read-only file. A rename ignores the mode, and so does root."""
    if not os.stat(path).st_mode & (stat.S_IWUSR | stat.S_IWGRP | stat.S_IWOTH):
        raise OSError(errno.EACCES, "it is read-only")
    os.close(os.open(path, os.O_WRONLY))


def _copy_metadata(original: str, draft: str) -> bool:
    """Give the draft the original's owner, extended attributes and mode; False if not allowed.

    Only root may give a file away, so a file of another user has to be overwritten instead.
    """
    try:
        old, new = os.stat(original), os.stat(draft)
        if (old.st_uid, old.st_gid) != (new.st_uid, new.st_gid):
            os.chown(draft, old.st_uid, old.st_gid)
        wanted, inherited = _extended_attributes(original), _extended_attributes(draft)
        for name in inherited.keys() - wanted.keys():
            os.removexattr(draft, name)
        for name, value in wanted.items() - inherited.items():
            os.setxattr(draft, name, value)
        os.chmod(draft, stat.S_IMODE(old.st_mode))
    except OSError:
        return False
    return True


def _extended_attributes(path: str) -> dict[str, bytes]:
    """A file's extended attributes, which include its access control list."""
    try:
        names = os.listxattr(path) if hasattr(os, "listxattr") else []
    except OSError as fault:
        if fault.errno != errno.ENOTSUP:
            raise
        names = []
    return {name: os.getxattr(path, name) for name in names}


def _has_digest(path: str, expected: bytes) -> bool:
    """Whether a file has this digest, and was not saved while it was being hashed."""
    from hashlib import file_digest

    try:
        with open(path, "rb") as file:
            before = os.fstat(file.fileno())
            digest = file_digest(file, "sha256").digest()
        after = os.stat(path)
    except FileNotFoundError:
        return False
    is_same_save = (before.st_ino, before.st_mtime_ns) == (after.st_ino, after.st_mtime_ns)
    return is_same_save and digest == expected


def _encoded(pieces: Sequence[str]) -> Iterator[bytes]:
    """The text in slices, so that a large one is not held a second time as bytes."""
    for text in pieces:
        for start in range(0, len(text), _SLICE):
            yield text[start : start + _SLICE].encode(errors="surrogateescape")


def _write(file: BinaryIO, pieces: Sequence[str]) -> None:
    file.writelines(_encoded(pieces))
    file.flush()
