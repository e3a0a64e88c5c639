"""Pauses, signals and broken streams cost no row, leave no file and keep the exit status."""

import json
import os
import signal
import subprocess
import sys
import threading
import time

import pytest

import jsonladder as jl
from command import COMMAND, Folder

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs signals and /dev/full")
CHECK = [*COMMAND, "check", "--schema", "schema.json"]
PATIENCE = 60
# A row of a few bytes backtracks up to the limit, so one piece of work takes very long.
SLOW, SLOW_ROW = {"pattern": r"^(?=a)(a+)+\1$"}, json.dumps("a" * 40 + "b")


@pytest.fixture
def folder(tmp_path):
    return Folder(tmp_path)


def start(folder, command, **streams):
    streams = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE) | streams
    return subprocess.Popen(command, cwd=folder.path, **streams)


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def is_drained(pipe):
    import fcntl
    import termios

    return not any(fcntl.ioctl(pipe, termios.FIONREAD, bytes(4)))


@pytest.mark.parametrize(
    ("command", "halves", "printed"),
    [
        (CHECK, [b'{"id": 1}\n{"id": 2}\n{"i', b'd": 3}\n{"id": 4}\n'], b"4 rows: 4 accepted"),
        ([*COMMAND, "repair"], [b"[1, ", b"2,]"], b"[1, 2]"),
    ],
    ids=["check", "repair"],
)
def test_a_pause_in_an_input_that_does_not_block_is_not_its_end(folder, command, halves, printed):
    reading, writing = os.pipe()
    os.set_blocking(reading, False)
    with start(folder, command, stdin=reading) as process:
        for half in halves:
            os.write(writing, half)
            wait_until(lambda: is_drained(reading))
            time.sleep(0.3)
        os.close(writing)
        assert process.stdout.read().startswith(printed)
    os.close(reading)


def test_a_full_output_that_does_not_block_gets_every_record(folder):
    reading, writing = os.pipe()
    os.set_blocking(writing, False)
    name = folder.write("in", '{"id": 1}\n' * 20_000)
    with start(folder, [*CHECK, name, "--out", "-"], stdout=writing) as process:
        os.close(writing)
        wait_until(lambda: not is_drained(reading))
        time.sleep(0.2)
        with open(reading, "rb") as records:
            assert (len(records.readlines()), process.wait()) == (20_000, 0)


@pytest.mark.parametrize("number", ["SIGINT", "SIGTERM", "SIGHUP"])
def test_a_signal_ends_a_run_whose_input_stays_open(folder, number):
    number, earlier = getattr(signal, number), folder.write("out.parquet", "earlier")

    def as_from_a_terminal():
        signal.signal(number, signal.SIG_DFL)

    with start(folder, [*CHECK, "--out", earlier], preexec_fn=as_from_a_terminal) as process:
        process.stdin.write(b'{"id": 1}\n' * 150_000)
        process.stdin.flush()
        process.send_signal(number)
        assert (process.wait(PATIENCE), process.stderr.read()) == (128 + number, b"")
    assert folder.names() == [earlier, "schema.json"]
    assert (folder.path / earlier).read_text() == "earlier"


def test_nohup_is_obeyed(folder):
    with start(folder, ["nohup", *CHECK]) as process:
        process.stdin.write(b'{"id": 1}\n' * 20_000)
        process.stdin.flush()
        process.send_signal(signal.SIGHUP)
        assert process.communicate()[0].startswith(b"20,000 rows")


@pytest.mark.parametrize("workers", ["1", "2"])
def test_a_signal_ends_a_run_between_two_slow_rows(folder, workers):
    folder.write("schema.json", json.dumps(SLOW))
    name = folder.write("in", f"{SLOW_ROW}\n" * 100_000)
    with start(folder, [*CHECK, name, "--out", "out", "--workers", workers]) as process:
        try:
            wait_until(lambda: len(folder.names()) == 3)
            time.sleep(0.5)
            process.terminate()
            assert process.wait(PATIENCE) == 143
        finally:
            process.kill()
    assert folder.names() == ["in", "schema.json"]


@pytest.mark.parametrize("workers", [1, 2])
def test_ctrl_c_ends_a_batch_between_two_slow_rows(workers):
    # The calling thread is done with its piece at once, and so waits for the other thread.
    texts = [" " * 140_000 + "[]"] * (workers - 1) + [SLOW_ROW] * 1200
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    started = time.process_time()
    assert jl.parse(SLOW_ROW, SLOW).cause == "limit"
    one_row, timer = time.process_time() - started, threading.Timer(0.2, signal.raise_signal, [2])
    try:
        with pytest.raises(KeyboardInterrupt):  # noqa: PT012
            timer.start()
            jl.validate_batch(texts, SLOW, workers=workers)
    finally:
        signal.signal(signal.SIGINT, before)
    assert time.process_time() - started < 1 + 200 * one_row


@pytest.mark.parametrize("breakage", ["2>/dev/full", "2>&-"])
@pytest.mark.parametrize(
    ("arguments", "text", "status", "printed"),
    [
        ("check --schema schema.json --out -", '{"id": 1}', 0, 1),
        ("check --schema schema.json --out -", "{}", 1, 0),
        ("check --schema absent.json", "", 2, 0),
        ("repair --explain", "[1,]", 0, 1),
    ],
)
def test_standard_error_has_no_say_in_the_status(
    folder, breakage, arguments, text, status, printed
):
    command = ["sh", "-c", f'"$@" {arguments} {breakage}', "sh", *COMMAND]
    run = subprocess.run(command, cwd=folder.path, input=text.encode(), stdout=subprocess.PIPE)
    assert (run.returncode, run.stdout.count(b"\n")) == (status, printed)
