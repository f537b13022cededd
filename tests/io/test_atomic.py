import os
import stat
from contextlib import contextmanager

import pytest

from spacy_cner.errors import CnerError
from spacy_cner.io import paths
from spacy_cner.io.atomic import replacing, replacing_files, replacing_folder

posix = pytest.mark.skipif(os.name != "posix", reason="Windows has no modes")


def mode(path):
    return stat.S_IMODE(path.stat().st_mode)


@pytest.fixture(autouse=True)
def usual_umask():
    before = os.umask(0o022)
    yield
    os.umask(before)


def test_the_old_file_stays_until_the_new_one_is_whole(tmp_path):
    (path := tmp_path / "a").write_text("old")
    with pytest.raises(CnerError, match="--overwrite"), replacing(path, overwrite=False):
        pytest.fail("the work must not begin")
    with pytest.raises(SystemExit), replacing(path) as draft:
        draft.write_text("half")
        raise SystemExit
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


@posix
@pytest.mark.parametrize("private", [0o600, 0o640])
def test_what_replaces_a_private_path_is_private(tmp_path, private):
    (folder := tmp_path / "out").mkdir(0o700)
    (path := folder / "a").touch(private)
    with replacing(path) as draft:
        draft.touch()
    with replacing_files(folder) as draft:
        (draft / "a").touch()
    assert mode(path) == private
    with replacing_folder(folder):
        pass
    assert mode(folder) == 0o700


@posix
def test_one_private_note_in_a_folder_makes_the_output_private(tmp_path):
    (tmp_path / "in").mkdir()
    (tmp_path / "in/a.txt").touch(0o600)
    with paths.private_as_inputs(), replacing(tmp_path / "out") as draft:
        draft.touch()
        list(paths.walk(tmp_path / "in"))
    assert (mode(tmp_path / "out"), paths.umask()) == (0o600, 0o022)


@pytest.mark.parametrize("check", [paths.exists, paths.is_file, paths.is_dir])
def test_forbidden_is_not_missing(tmp_path, check):
    (tmp_path / "closed").mkdir()
    assert not check(tmp_path / "closed/a")
    with forbidden(tmp_path / "closed"), pytest.raises(PermissionError):
        check(tmp_path / "closed/a")


def test_a_command_says_that_it_may_not_read(cli, tmp_path):
    (tmp_path / "closed").mkdir()
    arguments = ["cner", "annotate", "model", tmp_path / "closed/a.csv", tmp_path / "out.csv"]
    assert "Permission denied" not in cli(*arguments, status=1)
    with forbidden(tmp_path / "closed"):
        assert "Permission denied" in cli(*arguments, status=1)


@contextmanager
def forbidden(folder):
    if os.name != "posix":
        pytest.skip("Windows has no modes")
    user = os.geteuid()
    folder.chmod(0)
    os.seteuid(user or 65534)  # Nothing is forbidden to root.
    try:
        yield
    finally:
        os.seteuid(user)
        folder.chmod(0o700)
