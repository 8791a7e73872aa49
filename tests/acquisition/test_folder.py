import numpy as np
import pytest
from PIL import Image

from acquisition.folder import FolderSource
from acquisition.frame import SourceError


@pytest.fixture
def folder(tmp_path):
    for grey in (1, 10):
        Image.fromarray(np.full((8, 8), grey, np.uint8)).save(tmp_path / f"{grey}.png")
    (tmp_path / "2.png").write_bytes(b"broken")
    return tmp_path


def test_a_broken_file_keeps_its_place_in_the_replay(folder):
    source = FolderSource(folder, fps=100)
    first, broken, last = (source.read(10) for _ in range(3))
    assert (first.name, first.pixels[0, 0], first.fault) == ("1.png", 1, None)
    assert (broken.index, broken.pixels, "2.png: not a PNG" in broken.fault) == (1, None, True)
    assert (last.index, last.exposed_s, last.pixels[0, 0]) == (2, 0.02, 10)
    with pytest.raises(EOFError):
        source.read(10)


def test_a_frame_that_is_not_due_is_held_back(folder):
    source = FolderSource(folder, fps=0.001)
    assert source.read(0).index == 0
    assert source.read(0.01) is None


def test_a_missing_or_empty_folder_is_refused(tmp_path):
    with pytest.raises(SourceError, match="gone: No such file"):
        FolderSource(tmp_path / "gone", fps=20)
    with pytest.raises(SourceError, match="no PNG"):
        FolderSource(tmp_path, fps=20)


def test_a_replay_can_begin_further_on(folder):
    frame = FolderSource(folder, fps=100, start=2).read(10)
    assert (frame.name, frame.index, frame.exposed_s) == ("10.png", 2, 0.02)
