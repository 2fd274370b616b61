"""A request to stop holds, whatever a library does with the interrupt."""

import signal
import time
from contextlib import suppress

import pytest

from spatialrisk.cancelling import cancellable
from spatialrisk.io.output.destinations import Destination


def swallow_an_interrupt():
    with suppress(KeyboardInterrupt):
        signal.raise_signal(signal.SIGINT)


def test_an_interrupt_that_is_swallowed_comes_again():
    naps = 0
    with pytest.raises(KeyboardInterrupt), cancellable(None):
        swallow_an_interrupt()
        while naps < 500:
            time.sleep(0.02)
            naps += 1
    assert naps < 500


@pytest.mark.parametrize("by_file", [False, True])
def test_no_output_follows_a_request_to_stop(by_file, tmp_path):
    out = Destination.at(tmp_path / "out.csv", False, ())
    with pytest.raises(KeyboardInterrupt), cancellable(tmp_path / "stop"), out.file() as path:
        path.write_text("done")
        (tmp_path / "stop").touch() if by_file else swallow_an_interrupt()
    assert [path.name for path in tmp_path.iterdir()] == ["stop"] * by_file


def test_an_interrupt_that_became_another_error_is_still_an_interrupt():
    with pytest.raises(KeyboardInterrupt), cancellable(None):
        swallow_an_interrupt()
        raise ImportError("initialization failed")


def test_a_command_whose_output_is_in_place_is_not_called_interrupted(tmp_path):
    with cancellable(None):
        with Destination.at(tmp_path / "out.csv", False, ()).file() as path:
            path.write_text("done")
        swallow_an_interrupt()
    assert (tmp_path / "out.csv").read_text() == "done"
