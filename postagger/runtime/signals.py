"""Protection of Numba from signal handlers that raise, as those of Ctrl-C and of timeouts do."""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial


class _HandlerInterrupt(BaseException):
    """Carries a handler's exception, its `__cause__`, past every `except Exception`."""


@contextmanager
def defer_signal_handlers() -> Iterator[None]:
    """Run the Python handler of any signal that arrives within this block when the block ends."""
    with ExitStack() as pending_handlers, _wrap_handlers(pending_handlers.callback):
        yield


@contextmanager
def propagate_handler_exceptions() -> Iterator[None]:
    """Let a handler's exception end this block. Numba would report and cache it as a type error."""

    def call_handler(handler: Callable[..., object], *args: object) -> None:
        try:
            handler(*args)
        except Exception as error:
            raise _HandlerInterrupt from error

    try:
        with _wrap_handlers(call_handler):
            yield
    except _HandlerInterrupt as interrupt:
        raise interrupt.__cause__ or interrupt from None


@contextmanager
def _wrap_handlers(wrapper: Callable[..., object]) -> Iterator[None]:
    """Within this block, call `wrapper(handler, number, frame)` in place of each Python handler."""
    with ExitStack() as restorations:
        # Handlers run only in the main thread, so no other can be interrupted.
        if threading.current_thread() is threading.main_thread():
            for number in signal.valid_signals():
                if callable(handler := signal.getsignal(number)):
                    restorations.callback(signal.signal, number, handler)
                    signal.signal(number, partial(wrapper, handler))
        yield
