"""However a run ends, the process does not crash under a running kernel."""

import signal
import subprocess
import sys
from pathlib import Path

import pytest
from rig import spawned

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="sends SIGINT")

FOR_EVER = 600


def busy(ending, kernel_seconds):
    program = Path(__file__).with_name("busy.py")
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    return spawned(program, ending, str(kernel_seconds), **pipes)


def test_after_a_time_limit_python_waits_for_the_kernel():
    with busy("time limit", 1.5) as process:
        assert process.communicate(timeout=60) == (b"busy\n", b"")
        assert process.wait() == 0


def test_ctrl_c_ends_the_command_without_waiting():
    with busy("command", FOR_EVER) as process:
        process.stdout.readline()
        process.send_signal(signal.SIGINT)
        assert (process.communicate(timeout=30)[1], process.wait()) == (b"", 130)


def test_a_second_ctrl_c_ends_a_script_that_waits_for_its_kernel():
    with busy("script", FOR_EVER) as process:
        process.stdout.readline()
        process.send_signal(signal.SIGINT)
        assert b"KeyboardInterrupt\n" in iter(process.stderr.readline, b"")
        with pytest.raises(subprocess.TimeoutExpired):
            process.communicate(timeout=0.5)
        process.send_signal(signal.SIGINT)
        assert process.wait(30) == 130
