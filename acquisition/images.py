"""Image files as users save them, to upright 8-bit grey. Pillow reads; OpenCV adds 16-bit colour."""

import os
from pathlib import Path
from typing import BinaryIO

import cv2
import numpy as np
from natsort import natsorted, ns
from numpy.typing import NDArray
from PIL import ExifTags, Image, ImageOps, TiffImagePlugin, UnidentifiedImageError

from acquisition.depth import to_8_bits

MAX_PIXELS = 100_000_000
MAX_PREVIEWS = 16
JPEG_END = b"\xff\xd9"
FORMATS = ("PNG", "BMP", "TIFF", "JPEG")
SUFFIXES = {".png", ".bmp", ".dib", ".tif", ".tiff", ".jpg", ".jpeg", ".jpe", ".jfif"}
# Listed too, so that a picture we cannot read is an error and is not passed over like a stray file.
FOREIGN_SUFFIXES = {".avif", ".dng", ".gif", ".heic", ".jp2", ".jxl", ".pgm", ".ppm", ".raw", ".webp"}

Image.MAX_IMAGE_PIXELS = None  # MAX_PIXELS takes its place, with no band in which Pillow only warns


class ImageError(Exception):
    """A file or folder cannot be read as images. The message names it and says why."""


def printable(path: Path | str) -> str:
    """A file name as valid text, with bytes that are not UTF-8 written as \\xNN."""
    return os.fsencode(path).decode(errors="backslashreplace")


def list_images(folder: Path) -> list[Path]:
    """The folder's own images, known by suffix or else by content, in natural name order."""
    try:
        paths = sorted(path for path in folder.iterdir() if _is_image(path))
    except OSError as error:
        raise ImageError(f"{printable(folder)}: {error.strerror}") from error
    return natsorted(paths, key=lambda path: (path.stem, path.suffix), alg=ns.IGNORECASE)


def require_images(folder: Path) -> list[Path]:
    """Like `list_images`, where finding none must not look like finding no defects."""
    if paths := list_images(folder):
        return paths
    raise _no_images(folder)


def list_tree(top: Path) -> tuple[list[Path], list[ImageError]]:
    """The images in a folder and its subfolders, hidden ones aside, and what kept any from being listed."""
    images: list[Path] = []
    errors, visited, waiting = [], set(), [top]
    while waiting:
        folder = waiting.pop()
        if (real := folder.resolve()) in visited:  # a link may lead in a circle
            continue
        visited.add(real)
        try:
            images += list_images(folder)
        except ImageError as error:
            errors.append(error)
            continue
        waiting += natsorted(filter(Path.is_dir, folder.glob("[!.]*")), alg=ns.IGNORECASE, reverse=True)
    return images, errors if images or errors else [_no_images(top)]


def read_image(path: Path) -> NDArray[np.uint8]:
    name = printable(path)
    try:
        if path.exists() and not path.is_file():  # opening a pipe would wait for ever
            raise ImageError(f"{name}: not a file")
        with path.open("rb") as file:
            return decode_image(file, name)
    except OSError as error:
        raise ImageError(f"{name}: {error.strerror}") from error


def decode_image(file: BinaryIO, name: str) -> NDArray[np.uint8]:
    """`name` stands for the file in errors."""
    try:
        image = Image.open(file, formats=FORMATS)
        if refusal := _refusal(image):
            raise ImageError(f"{name}: {refusal}")
        # A copy that broke off often ends in zeros, which would decode. The header has been read by now.
        if image.format == "JPEG" and JPEG_END not in file.read():
            raise EOFError("no end marker")
        image.verify()  # decoding alone skips a PNG's checksums; an image is spent once verified
        return _grey(Image.open(file, formats=FORMATS), file)
    except ImageError:
        raise
    except UnidentifiedImageError as error:
        raise ImageError(f"{name}: not a PNG, BMP, TIFF or JPEG image, or its header is damaged") from error
    except Exception as error:  # Pillow's parsers report damage with nearly every built-in type
        raise ImageError(f"{name}: damaged or cut short ({error})") from error


def _no_images(folder: Path) -> ImageError:
    return ImageError(f"{printable(folder)}: no PNG, BMP, TIFF or JPEG images in this folder")


def _is_image(path: Path) -> bool:
    if path.name.startswith("._") or path.is_dir():  # macOS keeps a file's attributes in ._name
        return False
    if path.suffix.lower() in SUFFIXES | FOREIGN_SUFFIXES:
        return True
    try:
        if path.is_file():
            Image.open(path, formats=FORMATS).close()
            return True
    except (OSError, ValueError):
        pass
    return False


def _refusal(image: Image.Image) -> str | None:
    if image.width * image.height > MAX_PIXELS:
        return f"{image.width}×{image.height} is over the limit of {MAX_PIXELS // 10**6} megapixels"
    if image.mode == "F":
        return "floating-point pixels have no known white level; save it with 8 or 16 bits"
    if _has_more_pictures(image):
        return "holds several pages or frames; save each as a file of its own"
    return None


def _has_more_pictures(image: Image.Image) -> bool:
    """Previews do not count: a TIFF's reduced pages, or the extra pictures that phones put in a JPEG."""
    if not isinstance(image, TiffImagePlugin.TiffImageFile):
        return image.format == "PNG" and getattr(image, "is_animated", False)
    for page in range(1, MAX_PREVIEWS + 2):
        try:
            image.seek(page)
        except EOFError:
            return False
        if not image.tag_v2.get(ExifTags.Base.NewSubfileType, 0) & 1:
            break
    return True


def _grey(image: Image.Image, file: BinaryIO) -> NDArray[np.uint8]:
    bits = _sample_bits(image)
    if bits == 16 and not image.mode.startswith("I"):  # Pillow would keep only each sample's high byte
        image.load()  # but it does notice a file that is cut short
        file.seek(0)
        colour = cv2.imdecode(np.frombuffer(file.read(), np.uint8), cv2.IMREAD_COLOR | cv2.IMREAD_ANYDEPTH)
        if colour is None:
            raise ValueError("unreadable 16-bit colour")
        return np.asarray(cv2.cvtColor(to_8_bits(colour), cv2.COLOR_BGR2GRAY), np.uint8)
    image.draft("L", None)  # a JPEG then decodes its luma alone
    ImageOps.exif_transpose(image, in_place=True)
    if image.mode.startswith("I"):
        return to_8_bits(np.asarray(image), bits if bits < 16 else None)
    image.info.pop("transparency", None)
    return np.array(image if image.mode == "L" else image.convert("L"))


def _sample_bits(image: Image.Image) -> int:
    if isinstance(image, TiffImagePlugin.TiffImageFile):
        return int(image.tag_v2.get(ExifTags.Base.BitsPerSample, (1,))[0])
    return 16 if image.format == "PNG" and ";16" in str(getattr(image, "tile", "")) else 8
