"""A request to stop a command, which holds until the command has stopped or has put its output in place.

One `KeyboardInterrupt` is not enough: Python drops it in a finaliser or a callback from C, an import turns
it into another error, and some learners catch it.
"""

from __future__ import annotations

import _thread
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

_SIGNALS = (signal.SIGINT, signal.SIGTERM)
_POLL = 0.1  # seconds


@dataclass
class _Command:
    stop_file: Path | None
    signalled: bool = False
    finishing: bool = False  # it is too late to stop

    def must_stop(self) -> bool:
        asked = self.signalled or (self.stop_file is not None and self.stop_file.exists())
        return asked and not self.finishing

    def on_signal(self, number: int, frame: object) -> None:
        self.signalled = True
        is_cleaning_up = isinstance(sys.exception(), KeyboardInterrupt)
        if not (self.finishing or is_cleaning_up):
            raise KeyboardInterrupt

    def keep_interrupting(self, ended: threading.Event) -> None:
        while not ended.wait(_POLL):
            if self.must_stop():
                _thread.interrupt_main(signal.SIGTERM)


_running: list[_Command] = []


def last_chance() -> None:
    """Stop now if that was asked. From here on the command runs to its end."""
    for command in _running:
        if command.must_stop():
            raise KeyboardInterrupt
        command.finishing = True


@contextmanager
def cancellable(stop_file: Path | None) -> Iterator[None]:
    """Raise `KeyboardInterrupt` after a signal, or once `stop_file` exists: Windows has no other way."""
    command = _Command(stop_file)
    ended = threading.Event()
    watcher = threading.Thread(target=command.keep_interrupting, args=(ended,), daemon=True)
    handlers = {number: signal.signal(number, command.on_signal) for number in _SIGNALS}
    _running.append(command)
    try:
        watcher.start()
        yield
        last_chance()
    except Exception:
        last_chance()  # the error may be what a library made of the interrupt
        raise
    finally:
        command.finishing = True
        ended.set()
        watcher.join()
        _running.remove(command)
        for number, handler in handlers.items():
            signal.signal(number, handler)
