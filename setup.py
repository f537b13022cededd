"""Metadata is in setup.cfg. This puts the workflow into the wheel, for `spacy cner init`."""

from pathlib import Path

from setuptools import setup
from setuptools.command.build_py import build_py


class BuildWithProject(build_py):
    def run(self) -> None:
        super().run()
        project = Path(self.build_lib, "spacy_cner", "project")
        for folder in ("configs", "assets"):
            self.copy_tree(folder, str(project / folder))
        self.copy_file("project.yml", str(project))


setup(cmdclass={"build_py": BuildWithProject})
