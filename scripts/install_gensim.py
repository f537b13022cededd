"""Install gensim: from a wheel if this Python has one, and else from its source archive.

    python scripts/install_gensim.py [FOLDER]    # with a folder, write wheels there instead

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


def mended_source(folder: Path) -> Path | None:
    # pip checks the hash before it runs any of the archive's code.
    (pinned := folder / "gensim.txt").write_text(f"gensim=={VERSION} --hash=sha256:{SHA256}")
    if not pip("download", "--no-deps", "--no-binary", "gensim", "-d", folder, "-r", pinned):
        return None
    with tarfile.open(folder / f"gensim-{VERSION}.tar.gz") as archive:
        archive.extractall(folder)
    source = folder / f"gensim-{VERSION}"
    # These were generated for older Pythons. Cython writes them again from the .pyx files.
    for generated in [*source.glob("gensim/**/*.c"), *source.glob("gensim/**/*.cpp")]:
        generated.unlink()
    # The archive lacks the .pyx of one extension, which Word2Vec does not use.
    for path in (source / "setup.py", source / "gensim/similarities/__init__.py"):
        unused = r"(?m)^.*(similarities\.fastss|import Levenshtein).*\n"
        path.write_text(re.sub(unused, "", path.read_text("utf-8")), "utf-8")
    return source


if __name__ == "__main__":
    action = ["wheel", "--wheel-dir", sys.argv[1]] if sys.argv[1:] else ["install"]
    if not pip(*action, f"gensim>={VERSION}", "--only-binary", "gensim", quiet=True):
        with TemporaryDirectory() as scratch:
            if not ((source := mended_source(Path(scratch))) and pip(*action, source)):
                sys.exit("gensim could not be built. Without it, vectors start at random.")
