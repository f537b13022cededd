"""Install gensim: from a wheel if this Python has one, and else from its source archive.

gensim 4.4.0 has no wheel for Python 3.14 or later, and its archive does not compile as published.
Building needs a C++ compiler. Once there is a wheel, delete this and install the `vectors` extra.
"""

import re
import subprocess
import sys
import tarfile
from pathlib import Path
from tempfile import TemporaryDirectory

VERSION = "4.4.0"
SHA256 = "a3f5b626da5518e79a479140361c663089fe7998df8ba52d56e1ded71ac5bdf5"


def pip(*arguments: str | Path, quiet: bool = False) -> bool:
    command = [sys.executable, "-m", "pip", *arguments, "-q"]
    return subprocess.run(command, capture_output=quiet).returncode == 0


def mend(source: Path) -> None:
    # These were generated for older Pythons. Cython writes them again from the .pyx files.
    for generated in [*source.glob("gensim/**/*.c"), *source.glob("gensim/**/*.cpp")]:
        generated.unlink()
    # The archive lacks the .pyx of one extension, which Word2Vec does not use.
    for name in ("setup.py", "gensim/similarities/__init__.py"):
        text = (source / name).read_text("utf-8")
        text = re.sub(r"(?m)^.*(similarities\.fastss|import Levenshtein).*\n", "", text)
        (source / name).write_text(text, "utf-8")


def build(folder: Path) -> bool:
    options = "--no-deps", "--no-binary", "gensim", "--dest", folder
    (pinned := folder / "gensim.txt").write_text(f"gensim=={VERSION} --hash=sha256:{SHA256}")
    # pip checks the hash before it runs any of the archive's code.
    if not pip("download", *options, "--requirement", pinned):
        return False
    with tarfile.open(folder / f"gensim-{VERSION}.tar.gz") as archive:
        archive.extractall(folder)
    mend(source := folder / f"gensim-{VERSION}")
    return pip("install", source)


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        wheel = pip("install", f"gensim>={VERSION}", "--only-binary", "gensim", quiet=True)
        if not (wheel or build(Path(scratch))):
            sys.exit("gensim could not be built. Without it, vectors start at random.")
