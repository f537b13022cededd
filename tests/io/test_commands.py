"""What `cli.app.command` gives every command."""

import os
import signal
from pathlib import Path

import pytest
from spacy.cli import app
from typer.testing import CliRunner

from spacy_cner.cli.app import cner, command
from spacy_cner.io.atomic import replacing_folder


@pytest.fixture
def run(monkeypatch):
    monkeypatch.setattr(cner, "registered_commands", [])

    def invoke(function, *arguments, charset="utf-8"):
        command("trial")(function)
        return CliRunner(charset).invoke(app, ["cner", "trial", *map(str, arguments)])

    return invoke


@pytest.mark.parametrize("arguments", [[], ["--help"]])
def test_chinese_on_a_cp1252_console(run, arguments):
    def trial():
        """胃"""
        print("胃")

    result = run(trial, *arguments, charset="cp1252")
    assert result.exit_code == 0 and "\\u80c3" in result.output


@pytest.mark.skipif(os.name != "posix", reason="Windows ends a process without telling it")
def test_sigterm_removes_drafts(run, tmp_path):
    def trial(out: Path):
        with replacing_folder(out) as draft:
            (draft / "notes").write_text("胃", "utf-8")
            assert callable(signal.getsignal(signal.SIGTERM))
            signal.raise_signal(signal.SIGTERM)

    assert run(trial, tmp_path / "out").exit_code == 143
    assert list(tmp_path.iterdir()) == []
    assert signal.getsignal(signal.SIGTERM) == signal.SIG_DFL
