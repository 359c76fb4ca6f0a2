"""An image on disk: its data, then an index in JSON, the index's SHA-256 and the index's length."""

import hashlib
import json
import mmap
import os
import struct
import tempfile
import time
import zlib
from contextlib import suppress
from pathlib import Path

import numpy as np

from tolka_model.kernels.cpu.image import Image

VERSION = 1
UNFINISHED = ".unfinished"
_FOOTER = struct.Struct("<32sQ")
_POPULATE = getattr(mmap, "MAP_POPULATE", 0)  # the load waits for the disk, and not the first step


def write_image(image: Image, path: Path) -> None:
    """The file appears whole or not at all. A kill may leave a folder that ends in UNFINISHED."""
    modified = int(time.time()) - 2  # in the past, so that any later write changes it
    index = {
        "version": VERSION,
        "name": path.name,
        "size": len(image.data),
        "crc32": zlib.crc32(image.data.data),
        "modified": modified,
        "structures": [raw.hex() for raw in image.structures],
    }
    text = json.dumps(index).encode()
    with tempfile.TemporaryDirectory(UNFINISHED, dir=path.parent) as folder:
        with (written := Path(folder, path.name)).open("wb") as file:
            file.write(image.data.data)
            file.write(text + _FOOTER.pack(hashlib.sha256(text).digest(), len(text)))
            file.flush()
            os.fsync(file.fileno())
        os.utime(written, (time.time(), modified))
        written.replace(path)


def map_image(path: Path) -> Image | None:
    """None if the file is missing, cut or damaged. Its access time becomes the present."""
    try:
        with path.open("rb") as file:
            status = os.fstat(file.fileno())
            memory = mmap.mmap(file.fileno(), 0, mmap.MAP_SHARED | _POPULATE, mmap.PROT_READ)
            with suppress(OSError):  # a read-only cache
                os.utime(file.fileno(), ns=(time.time_ns(), status.st_mtime_ns))
        digest, length = _FOOTER.unpack(memory[-_FOOTER.size :])
    except (OSError, ValueError, struct.error):
        return None
    size = len(memory) - _FOOTER.size - length
    text = memory[max(size, 0) : -_FOOTER.size]
    if hashlib.sha256(text).digest() != digest:
        return None
    index = json.loads(text)
    if (index["version"], index["name"], index["size"]) != (VERSION, path.name, size):
        return None
    data = np.frombuffer(memory, np.uint8, size)
    # Summing the data takes longer than all the rest, so it is for files written to or copied.
    if status.st_mtime != index["modified"] and zlib.crc32(data.data) != index["crc32"]:
        return None
    return Image(data, [bytes.fromhex(raw) for raw in index["structures"]])
