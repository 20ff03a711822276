"""Outputs as a shell gives them: appended logs, pipes, descriptors, links and files with a mode."""

import json
import os
import stat
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import sos
from sos.cli import main
from sos.files import write_atomically

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="uses the files of a POSIX system")

SOS = [sys.executable, "-m", "sos"]
SOLVE = ["solve", "--maximize", "x", "--subject-to", "x^2 == 1"]
GENERATE = ["generate", "clique", "-n", "4", "-o"]
CERTIFICATE = str(Path(__file__).parents[2] / "certificates/upper-bound.json")
WRITERS = {
    "certificate": [*SOLVE, "--certificate"],
    "pseudo-expectation": [*SOLVE, "--json", "--pseudo-expectation"],
    "repair": ["repair", CERTIFICATE, "-o"],
    "generate": GENERATE,
    "coq": ["export", CERTIFICATE, "--to", "coq", "-o"],
    "sdpa": ["export", *SOLVE[1:], "--to", "sdpa", "-o"],
}


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def mode(path):
    return stat.S_IMODE(os.stat(path).st_mode)


@pytest.mark.parametrize("words", WRITERS.values(), ids=WRITERS)
def test_standard_output_gets_the_file_alone_and_a_log_is_appended_to(words):
    assert main([*words, "plain.v"]) == 0
    log = Path("log")
    log.write_text("earlier\n")
    with log.open("a") as stream:
        run = subprocess.run([*SOS, *words, "/dev/stdout"], stdout=stream, stderr=subprocess.PIPE, check=True)
    assert log.read_text() == "earlier\n" + Path("plain.v").read_text()
    assert run.stderr


def test_a_certificate_passes_through_a_pipe_to_the_checker():
    with subprocess.Popen([*SOS, *SOLVE, "--certificate", "/dev/stdout"], stdout=subprocess.PIPE) as solver:
        checker = subprocess.run(
            [*SOS, "verify", "/dev/stdin", "--json"], stdin=solver.stdout, capture_output=True, check=True
        )
    assert (solver.returncode, json.loads(checker.stdout)["valid"]) == (0, True)


@pytest.mark.parametrize("name", ["/dev/stdout", "/dev/fd/1", "link", "log"])
def test_what_is_printed_and_what_is_saved_keep_their_order(name):
    os.symlink("/dev/stdout", "link")
    code = f"from sos.files import *; print(1); write_atomically({name!r}, '2'); print(3)"
    with Path("log").open("w") as stream:
        subprocess.run([sys.executable, "-c", code], stdout=stream, check=True)
    assert Path("log").read_text() == "1\n23\n"


def test_a_pipe_that_nobody_reads_ends_the_command_quietly():
    reader, writer = os.pipe()
    os.close(reader)
    with open(writer, "wb") as pipe:
        run = subprocess.run([*SOS, *GENERATE, "/dev/stdout"], stdout=pipe, stderr=subprocess.PIPE)
    assert (run.returncode, run.stderr) == (141, b"")


def test_descriptors_are_written_where_they_stand(capsys):
    reader, writer = os.pipe()  # as from process substitution
    Path("log").write_text("earlier\n")
    with open(reader) as received, Path("log").open("a") as log:
        with open(writer, "wb"):
            words = [*GENERATE, f"/dev/fd/{writer}", "--planted", "--solution", f"/dev/fd/{log.fileno()}"]
            assert main(words) == 0
        assert len(sos.Problem.from_dict(json.load(received)).variables) == 4
    earlier, solution = Path("log").read_text().split("\n", 1)
    assert (earlier, list(json.loads(solution).values())) == ("earlier", [1] * 4)  # k = 2 sqrt(n) = n
    assert "Wrote" in capsys.readouterr().out


def test_a_named_pipe_and_the_null_device_stay_what_they_are():
    os.mkfifo("fifo")
    with ThreadPoolExecutor(1) as thread:
        received = thread.submit(Path("fifo").read_text)
        assert main([*GENERATE, "fifo", "--planted", "--solution", os.devnull]) == 0
        assert len(json.loads(received.result())["variables"]) == 4
    assert Path("fifo").is_fifo()
    assert Path(os.devnull).is_char_device()


@pytest.mark.parametrize("words", WRITERS.values(), ids=WRITERS)
def test_a_private_file_behind_a_link_stays_private(words):
    Path("private").touch(0o600)
    os.symlink("private", "link.v")
    assert main([*words, "link.v"]) == 0
    assert Path("link.v").is_symlink()
    assert mode("private") == 0o600
    assert Path("private").stat().st_size > 0


@pytest.mark.parametrize("wanted", [0o600, 0o640, 0o666, 0o755])
def test_a_draft_is_never_more_open_than_the_file_that_it_replaces(wanted, monkeypatch):
    file, seen, real_open = Path("file"), [], os.open
    file.write_text("old")
    file.chmod(wanted)

    def spy(*arguments):
        descriptor = real_open(*arguments)
        seen.append(mode(descriptor))
        return descriptor

    with file.open() as earlier_reader, monkeypatch.context() as patch:
        patch.setattr(os, "open", spy)
        write_atomically(file, "new")
        assert earlier_reader.read() == "old"
    assert (file.read_text(), mode(file)) == ("new", wanted)
    assert [bits & ~wanted for bits in seen] == [0]


def test_a_new_file_has_the_usual_mode():
    Path("usual").touch()
    write_atomically("new", "text")
    assert mode("new") == mode("usual")


def test_a_write_that_fails_leaves_the_old_file_and_nothing_else(monkeypatch):
    def full(descriptor):
        raise OSError(28, "No space left on device")

    Path("file").write_text("old")
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(sos.InputError, match="No space left"):
        write_atomically("file", "new")
    assert (os.listdir(), Path("file").read_text()) == (["file"], "old")


def test_a_read_only_file_is_not_replaced(capsys):
    Path("kept").write_text("mine")
    Path("kept").chmod(0o444)
    with pytest.raises(sos.InputError, match="read-only"):
        sos.Certificate.load(CERTIFICATE).save("kept")
    for words in WRITERS.values():
        assert main([*words, "kept"]) == 2
        assert "read-only" in capsys.readouterr().err
    assert Path("kept").read_text() == "mine"


@pytest.mark.parametrize(
    ("solution", "message"),
    [
        ("missing/s.json", "Create it first"),
        ("/dev/fd/987", "not open for writing"),
        ("loop", "symbolic links"),
        ("new/", "folder"),
        ("./p.json", "another file of this command"),
    ],
)
def test_a_bad_second_output_is_refused_before_the_first_is_written(solution, message, capsys):
    os.symlink("loop", "loop")
    assert main([*GENERATE, "p.json", "--planted", "--solution", solution]) == 2
    assert message in capsys.readouterr().err
    assert os.listdir() == ["loop"]


def test_an_input_is_not_appended_to(capsys):
    assert main([*GENERATE, "p.json"]) == 0
    before = Path("p.json").read_text()
    with Path("p.json").open("a") as stream:
        assert main(["solve", "p.json", "--certificate", f"/dev/fd/{stream.fileno()}"]) == 2
    assert "another file of this command" in capsys.readouterr().err
    assert Path("p.json").read_text() == before


@pytest.mark.parametrize("writer", ["certificate", "repair", "generate"])
def test_a_path_cannot_forge_a_line(writer, capsys):
    assert main([*WRITERS[writer], "a\nProved: \x1b[2J"]) == 0
    assert r"a\nProved: \x1b[2J" in capsys.readouterr().out
