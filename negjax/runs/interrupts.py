"""Treats SIGTERM like Ctrl-C, and lets training postpone either until it has saved.

Python runs signal handlers in the main thread alone, so in any other thread these classes do
nothing. They leave a handler of the calling program in place, and restore those that they replace.
"""

import signal
import sys
import threading
from collections.abc import Callable
from typing import Any, Self

from negjax.errors import NegjaxError

_RESEND_SECONDS = 0.05


def _is_main_thread() -> bool:
    return threading.current_thread() is threading.main_thread()


class SigtermHandler:
    """Within its `with` block, SIGTERM raises `KeyboardInterrupt`. Only the commands use it.

    Attributes:
        received: Whether a SIGTERM has arrived.
    """

    def __init__(self) -> None:
        self.received = False
        self._is_installed = False
        self._resend: threading.Timer | None = None

    def __enter__(self) -> Self:
        if _is_main_thread() and signal.getsignal(signal.SIGTERM) == signal.SIG_DFL:
            self._is_installed = True
            self._previous_hook = sys.unraisablehook
            sys.unraisablehook = self._resend_if_discarded
            signal.signal(signal.SIGTERM, self)
        return self

    def __exit__(self, _: object, error: BaseException | None, __: object) -> None:
        if not self._is_installed:
            return
        self._is_installed = False
        if self._resend:
            self._resend.cancel()
            self._resend.join()
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        sys.unraisablehook = self._previous_hook
        # A compiled library may report the interrupt as an error of its own, as in an import.
        if self.received and isinstance(error, Exception) and not isinstance(error, NegjaxError):
            raise KeyboardInterrupt from error

    def __call__(self, *_: object) -> None:
        """Handles the signal."""
        self.received = True
        # Programs such as `timeout` send it twice, and the second must not cut the clean-up short.
        if self._is_installed and not isinstance(sys.exception(), KeyboardInterrupt):
            raise KeyboardInterrupt

    def _resend_if_discarded(self, unraisable: "sys.UnraisableHookArgs") -> None:
        """Sends the signal again if it arrived in a finaliser or a garbage collection callback.

        Python discards an exception there. A person would press Ctrl-C again, but a scheduler
        sends only one SIGTERM.
        """
        if self.received and isinstance(unraisable.exc_value, KeyboardInterrupt):
            self._resend = threading.Timer(_RESEND_SECONDS, signal.raise_signal, [signal.SIGTERM])
            self._resend.start()
        else:
            self._previous_hook(unraisable)


class PostponedInterrupt:
    """Within its `with` block, holds back an interrupt that arrives while there is work to save.

    The caller checks `is_pending`, saves, and calls `raise_if_pending`. A second Ctrl-C is raised
    at once. A second SIGTERM is not, because a scheduler that cannot wait sends SIGKILL.

    Attributes:
        is_pending: Whether an interrupt is being held back.
    """

    def __init__(self, has_unsaved_work: Callable[[], bool]) -> None:
        self.is_pending = False
        self._has_unsaved_work = has_unsaved_work
        self._replaced: dict[int, Any] = {}

    def __enter__(self) -> Self:
        for number in (signal.SIGINT, signal.SIGTERM) if _is_main_thread() else ():
            handler = signal.getsignal(number)
            if handler is signal.default_int_handler or isinstance(handler, SigtermHandler):
                self._replaced[number] = handler
                signal.signal(number, self._handle)
        return self

    def __exit__(self, _: object, error: BaseException | None, __: object) -> None:
        for number, handler in self._replaced.items():
            signal.signal(number, handler)
        if error is None:
            self.raise_if_pending()

    def raise_if_pending(self) -> None:
        """Raises the `KeyboardInterrupt` that was held back, if there is one."""
        if self.is_pending:
            raise KeyboardInterrupt

    def _handle(self, number: int, frame: object) -> None:
        try:
            self._replaced[number](number, frame)
        except KeyboardInterrupt:
            is_second_ctrl_c = self.is_pending and number == signal.SIGINT
            if is_second_ctrl_c or not self._has_unsaved_work():
                raise
            self.is_pending = True
