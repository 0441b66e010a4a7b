"""Packs ONNX Runtime's libraries from an onnxruntime-gpu wheel, for `run.sh` on one GPU architecture.

The CUDA provider is 280 MB, most of which is code for other architectures. With that code set to zero,
the archive is about 45 MB. It is for tests only.
"""

import argparse
import io
import struct
import subprocess
import tarfile
import tempfile
import zipfile
from collections.abc import Iterator
from pathlib import Path

PROVIDER = "libonnxruntime_providers_cuda.so"
MEMBER_PATTERNS = ("libonnxruntime.so.*", "libonnxruntime_providers_shared.so", PROVIDER)

# The section is a sequence of containers, and each container is a sequence of images.
CONTAINER_MAGIC = struct.pack("<I", 0xBA55ED50)
# The sizes of the header and of the images.
CONTAINER_HEADER = struct.Struct("<6xHQ")
# The kind, the sizes of the header and of the code, and the architecture.
IMAGE_HEADER = struct.Struct("<H2xIQ12xI")
MACHINE_CODE_KIND = 2


def locate_device_code(library: bytes) -> range:
    """The offsets in `library` of its section `.nv_fatbin`."""
    with tempfile.NamedTemporaryFile() as file:
        file.write(library)
        file.flush()
        listing = subprocess.check_output(["objdump", "-h", "-j", ".nv_fatbin", file.name], text=True)
    size, _, _, start = (int(field, 16) for field in listing.partition(".nv_fatbin")[2].split()[:4])
    return range(start, start + size)


def list_images(library: bytes) -> Iterator[tuple[int | None, slice]]:
    """The architecture and the offsets of each image's code. The architecture is None for PTX."""
    section = locate_device_code(library)
    position = section.start
    while (position := library.find(CONTAINER_MAGIC, position, section.stop)) >= 0:
        header_size, images_size = CONTAINER_HEADER.unpack_from(library, position)
        position += header_size
        container_end = position + images_size
        while position < container_end:
            kind, header_size, code_size, architecture = IMAGE_HEADER.unpack_from(library, position)
            code = slice(position + header_size, position + header_size + code_size)
            yield architecture if kind == MACHINE_CODE_KIND else None, code
            position = code.stop


def keep_architecture(library: bytes, kept_architecture: int) -> bytes:
    images = list(list_images(library))
    available = sorted({architecture for architecture, _ in images if architecture is not None})
    if kept_architecture not in available:
        raise SystemExit(
            f"the provider has no code for architecture {kept_architecture}: use one of {available}"
        )
    result = bytearray(library)
    for architecture, code in images:
        if architecture != kept_architecture:
            result[code] = bytes(code.stop - code.start)
    return bytes(result)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("wheel", type=Path)
    parser.add_argument("architecture", type=int, help="the compute capability, such as 90 for an H100")
    parser.add_argument("output", type=Path, help="the .tar.xz file to write")
    arguments = parser.parse_args()
    with (
        zipfile.ZipFile(arguments.wheel) as wheel,
        tarfile.open(arguments.output, "w:xz", preset=1) as archive,
    ):
        for member in map(Path, wheel.namelist()):
            if any(map(member.match, MEMBER_PATTERNS)):
                library = wheel.read(member.as_posix())
                if member.name == PROVIDER:
                    library = keep_architecture(library, arguments.architecture)
                entry = tarfile.TarInfo(member.name)
                entry.size = len(library)
                archive.addfile(entry, io.BytesIO(library))


if __name__ == "__main__":
    main()
