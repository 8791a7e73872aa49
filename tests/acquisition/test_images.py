import io
import os
import struct
import zlib

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import ExifTags, Image

from acquisition.images import ImageError, decode_image, list_images, read_image

GREY = np.random.default_rng(0).integers(10, 246, (48, 64), np.uint8)
NOISE = np.random.default_rng(1).random(GREY.shape)


def encoded(image, kind, **options):
    file = io.BytesIO()
    image.save(file, kind, **options)
    return file.getvalue()


def decoded(data):
    return decode_image(io.BytesIO(data), "x.img")


def error(pixels, expected=GREY):
    assert (pixels.dtype, pixels.shape, pixels.flags.c_contiguous) == (np.uint8, expected.shape, True)
    return np.abs(pixels.astype(int) - expected).max()


@pytest.mark.parametrize(
    ("kind", "modes"),
    [
        ("PNG", "L LA P RGB RGBA"),
        ("BMP", "L P RGB RGBA"),
        ("TIFF", "L LA P RGB RGBA CMYK"),
        ("JPEG", "L RGB CMYK"),
    ],
)
def test_every_layout_gives_the_same_grey(kind, modes):
    for mode in modes.split():
        data = encoded(
            Image.fromarray(GREY).convert(mode), kind, **({"quality": 100} if kind == "JPEG" else {})
        )
        assert error(decoded(data)) <= (2 if kind == "JPEG" else 0), mode


@pytest.mark.parametrize("suffix", [".png", ".tif"])
@pytest.mark.parametrize("channels", [1, 3, 4])
@pytest.mark.parametrize("bits", [10, 12, 14, 16])
def test_deep_data_in_a_16_bit_file(suffix, channels, bits):
    for samples in (
        GREY.astype(int) << (bits - 8),
        GREY * ((2**bits - 1) / 255),
        (GREY + NOISE) * 2 ** (bits - 8),
    ):
        planes = [samples.astype(np.uint16)] * min(channels, 3) + [np.full(GREY.shape, 65535, np.uint16)]
        assert error(decoded(cv2.imencode(suffix, np.dstack(planes[:channels]))[1])) <= 1


@pytest.mark.parametrize(
    "samples",
    [
        pytest.param((GREY // 17).astype(int) * 257, id="8 bits stretched"),
        pytest.param((GREY // 17).astype(int) * 256, id="8 bits shifted"),
        pytest.param(GREY // 4 * 64.0, id="10 bits shifted"),
        pytest.param((GREY + NOISE) * 2, id="12 bits, or dim 10"),
        pytest.param((GREY + NOISE) * 36, id="16 bits, or dim 14"),
        pytest.param(GREY, id="next to no light"),
        pytest.param(np.where(NOISE > 0.999, 16000, GREY * 20.0), id="hot pixels"),
        pytest.param(GREY * 0, id="black"),
    ],
)
def test_a_dark_16_bit_frame_stays_dark(samples):
    assert np.percentile(decoded(cv2.imencode(".png", samples.astype(np.uint16))[1]), 99.5) < 40


def test_big_endian_and_32_bit_tiffs():
    for dtype in (">u2", "i4"):
        assert error(decoded(encoded(Image.fromarray((GREY * 257.0).astype(dtype)), "TIFF"))) == 0
    with pytest.raises(ImageError, match="floating-point"):
        decoded(encoded(Image.fromarray(GREY.astype(np.float32)), "TIFF"))


@pytest.mark.parametrize(
    ("kind", "options"),
    [("PNG", {}), ("TIFF", {}), ("TIFF", {"compression": "tiff_lzw"}), ("JPEG", {"quality": 100})],
)
def test_exif_turns_the_picture_upright(kind, options):
    stored = {2: GREY[:, ::-1], 3: GREY[::-1, ::-1], 5: GREY.T, 6: np.rot90(GREY), 8: np.rot90(GREY, -1)}
    for orientation, pixels in stored.items():
        exif = Image.Exif()
        exif[ExifTags.Base.Orientation] = orientation
        for samples in [pixels] if kind == "JPEG" else [pixels, pixels.astype(np.uint16) * 257]:
            assert error(decoded(encoded(Image.fromarray(samples), kind, exif=exif, **options))) <= 2


@pytest.mark.parametrize("kind", ["TIFF", "PNG"])
def test_a_second_page_is_refused_rather_than_passed_over(kind):
    pages = {"save_all": True, "append_images": [Image.fromarray(255 - GREY)]}
    with pytest.raises(ImageError, match="several pages"):
        decoded(encoded(Image.fromarray(GREY), kind, **pages))


def test_a_preview_is_no_second_page():
    preview = Image.fromarray(GREY[::4, ::4])
    preview.encoderinfo = {"tiffinfo": {ExifTags.Base.NewSubfileType: 1}}
    pages = {"save_all": True, "append_images": [preview]}
    assert error(decoded(encoded(Image.fromarray(GREY), "TIFF", **pages))) == 0
    assert error(decoded(encoded(Image.fromarray(GREY), "MPO", quality=100, **pages))) <= 2


FILES = [
    *(encoded(Image.fromarray(GREY), kind) for kind in ("PNG", "BMP", "TIFF", "JPEG")),
    encoded(Image.fromarray(GREY), "TIFF", compression="tiff_lzw"),
    *(cv2.imencode(kind, np.dstack([GREY.astype(np.uint16)] * 3))[1].tobytes() for kind in (".png", ".tif")),
]


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("share", [0, 0.01, 0.5, 0.95])
def test_a_cut_file_is_named(share):
    for data in FILES:
        with pytest.raises(ImageError, match=r"^x\.img: "):
            decoded(data[: int(len(data) * share)])


def test_a_copy_that_ends_in_zeros_is_damaged():
    for data in (FILES[0], FILES[3]):
        with pytest.raises(ImageError, match="damaged"):
            decoded(data[: len(data) // 2].ljust(len(data) * 4, b"\0"))
        assert np.array_equal(decoded(data + bytes(100)), decoded(data))


@pytest.mark.filterwarnings("ignore")
@settings(max_examples=200)
@given(st.sampled_from(FILES), st.integers(-200, 200), st.integers(1, 255))
def test_a_damaged_header_is_an_image_or_an_image_error(data, place, flip):
    damaged = bytearray(data)
    damaged[place] ^= flip
    try:
        pixels = decoded(damaged)
    except ImageError:
        return
    assert (pixels.ndim, pixels.dtype) == (2, np.uint8)
    assert data != FILES[0] or error(pixels) == 0  # a PNG has checksums


def test_too_many_pixels_are_refused_from_the_header():
    header = b"IHDR" + struct.pack(">IIBBBBB", 10_001, 10_000, 8, 0, 0, 0, 0)
    data = FILES[0][:12] + header + struct.pack(">I", zlib.crc32(header)) + FILES[0][33:]
    with pytest.raises(ImageError, match="10001×10000 is over the limit of 100 megapixels"):
        decoded(data)


def test_a_folder_lists_its_images_in_natural_order(tmp_path):
    names = [
        "1.png",
        "2.PNG",
        "10.Tiff",
        "a.png",
        "a [2].png",
        "B9.jpg",
        "b10",
        "网.bmp",
        os.fsdecode(b"\xff.png"),
    ]
    for name in [*names, "._1.png"]:
        (tmp_path / name).write_bytes(FILES[0])
    for name in ("Thumbs.db", ".DS_Store", "desktop.ini", "notes.txt"):
        (tmp_path / name).write_text("BMW order, lot 12, as agreed on the telephone")
    (tmp_path / "folder.png").mkdir()
    os.mkfifo(tmp_path / "pipe")
    assert [path.name for path in list_images(tmp_path)] == names
    assert {error(read_image(path)) for path in list_images(tmp_path)} == {0}


def test_pictures_that_cannot_be_read_are_listed_and_named(tmp_path):
    Image.fromarray(GREY).save(tmp_path / "a.webp")
    (tmp_path / "b.png").symlink_to("gone")
    os.mkfifo(tmp_path / "c.png")
    (tmp_path / os.fsdecode(b"d\xff.png")).touch()
    causes = ["a.webp: not a PNG", "b.png: No such file", "c.png: not a file", r"d\\xff.png: not a PNG"]
    for path, cause in zip(list_images(tmp_path), causes, strict=True):
        with pytest.raises(ImageError, match=cause):
            read_image(path)


def test_public_samples(shared):
    folder = shared / "data" / "formats"
    refused = set()
    for path in (path for each in folder.glob("**/") for path in list_images(each)):
        try:
            assert read_image(path).ndim == 2
        except ImageError:
            refused.add(path.name)
    assert refused == {"multipage.tiff", "hopper.gif", "hopper.webp", "16_bit_binary.pgm"}
    upright, *turned = (read_image(path).astype(int) for path in list_images(folder / "exif"))
    assert max(np.abs(pixels - upright).mean() for pixels in turned) < 3
    deep = [read_image(path) for path in sorted((folder / "pillow").glob("16bit*.tif"))]
    assert all(np.array_equal(pixels, deep[0]) for pixels in deep)
