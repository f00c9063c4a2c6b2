"""Reads files however they were encoded or compressed, and writes files atomically."""

from negjax.files.archives import Content, contents, visible_files
from negjax.files.paths import (
    COMPRESSIONS,
    STANDARD_STREAM,
    PathLike,
    expanded,
    extension,
    read_bytes,
    sha256,
)
from negjax.files.reading import (
    CHUNK_SIZE,
    as_lines,
    check_encoding,
    content_sha256,
    note_title,
    nul_error,
    read_chunks,
    read_lines,
    read_text,
    whole_lines,
)
from negjax.files.writing import atomic_write, new_folder, unwritable, write_text

__all__ = [
    "CHUNK_SIZE",
    "COMPRESSIONS",
    "STANDARD_STREAM",
    "Content",
    "PathLike",
    "as_lines",
    "atomic_write",
    "check_encoding",
    "content_sha256",
    "contents",
    "expanded",
    "extension",
    "new_folder",
    "note_title",
    "nul_error",
    "read_bytes",
    "read_chunks",
    "read_lines",
    "read_text",
    "sha256",
    "unwritable",
    "visible_files",
    "whole_lines",
    "write_text",
]
