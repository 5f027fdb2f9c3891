"""The decorators that mark kernels: functions that Numba compiles.

Importing Numba takes longer than tagging a page in the interpreter. So nothing is compiled or
loaded until it is called, and a kernel that states its `cost` is interpreted until the process has
spent `interpreter_budget_us` on such calls.

Such a kernel must compute the same in both modes. Keep scores in float64, and widen narrow
integers with `np.int64` before arithmetic.
"""

import logging
import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache, cached_property, partial, update_wrapper
from importlib import import_module
from types import FunctionType, ModuleType
from typing import Any, cast, overload

import numpy as np

lazy from postagger.runtime.fingerprint import compute_fingerprint, get_referenced_globals
lazy from postagger.runtime.signals import defer_signal_handlers

# Estimated microseconds of interpretation left before kernels are compiled.
interpreter_budget_us: float = 300_000

# An index of this type spares compiled code the test for a negative index.
unsigned = np.uint64

_IS_JIT_DISABLED = os.environ.get("NUMBA_DISABLE_JIT", "0") not in ("", "0")
_ANNOUNCEMENT_INTERVAL_SECONDS = 120
_last_compilation_time = -np.inf
_selector: Callable[[str], bool] | None = None


class Kernel[**Parameters, Result]:
    """A function that runs either interpreted or compiled, and calls other kernels likewise."""

    def __init__(
        self,
        function: Callable[Parameters, Result],
        cost: Callable[..., float] | None = None,
        *,
        is_entry_point: bool = False,
        inline: bool = False,
        allocates: bool = False,
        is_shared: bool = False,
        interpreted: Callable[Parameters, Result] | None = None,
    ) -> None:
        update_wrapper(self, function)
        if interpreted is not None:
            self.interpreted = interpreted
        self.is_entry_point = is_entry_point
        self._function = cast(FunctionType, function)
        self._cost = cost
        self.is_shared = is_shared
        self._options = {"inline": inline, "allocates": allocates}

    def __call__(self, *args: Parameters.args, **kwargs: Parameters.kwargs) -> Result:
        if interpreter_budget_us > 0 and self._should_interpret(*args, **kwargs):
            return self._interpret(*args, **kwargs)
        return self.compiled(*args, **kwargs)

    def _should_interpret(self, *args: Any, **kwargs: Any) -> bool:
        """Charge a call to the budget, and return whether the budget affords it."""
        global interpreter_budget_us
        if self._cost is None:
            return False
        cost = self._cost(*args, **kwargs)
        # A call that would take most of the budget is seldom the last, so it ends the budget.
        is_affordable = 2 * cost < interpreter_budget_us
        interpreter_budget_us = interpreter_budget_us - cost if is_affordable else 0
        return is_affordable and not (_selector and _selector(self.__module__))

    @cached_property
    def interpreted(self) -> Callable[Parameters, Result]:
        return self._bind_callees("interpreted")

    @cached_property
    def compiled(self) -> Callable[Parameters, Result]:
        if _IS_JIT_DISABLED:
            return self._interpret
        return _import_backend().EntryPoint(
            self._function, self.fingerprint, self._start_compiling, self.is_shared
        )

    @cached_property
    def fingerprint(self) -> str:
        return compute_fingerprint(self._function, (self._options, self.is_shared))

    @cached_property
    def _interpret(self) -> Callable[Parameters, Result]:
        # As in machine code, hashes wrap around and -inf is an ordinary score.
        return np.errstate(all="ignore")(self.interpreted)

    @cached_property
    def _callee(self) -> Any:
        """What compiled kernels call."""
        return cast(Any, self.compiled).create_link() if self.is_shared else self._dispatcher

    @cached_property
    def _dispatcher(self) -> Any:
        return _import_backend().create_callee(self._bind_callees("_callee"), **self._options)

    def _start_compiling(self) -> Any:
        _announce_compilation()
        _prepare_compiler()
        return self._dispatcher

    def _bind_callees(self, attribute: str) -> FunctionType:
        """Return a copy of the function that calls this `attribute` of each kernel it names."""
        source = self._function
        scope = source.__globals__ | {
            name: getattr(value, attribute) if isinstance(value, Kernel) else value
            for name, value in get_referenced_globals(source).items()
        }
        return FunctionType(source.__code__, scope, None, source.__defaults__)


@overload
def kernel[Function: Callable[..., Any]](function: Function, /) -> Function: ...
@overload
def kernel[Function: Callable[..., Any]](
    *, cost: Callable[..., float] | None = None, interpreted: Callable[..., Any] | None = None
) -> Callable[[Function], Function]: ...
def kernel(
    function: Any = None,
    /,
    *,
    cost: Callable[..., float] | None = None,
    interpreted: Callable[..., Any] | None = None,
) -> Any:
    """Mark a function that Python or other kernels may call. It releases the GIL.

    It returns None, a scalar or one array. `cost` takes the same arguments and estimates the
    microseconds that the interpreter would need; without it the kernel is always compiled.
    """
    decorate = partial(
        Kernel, cost=cost, interpreted=interpreted, is_entry_point=True, allocates=True
    )
    return decorate if function is None else decorate(function)


def shared_kernel[Function: Callable[..., None]](
    *, cost: Callable[..., float] | None = None
) -> Callable[[Function], Function]:
    """Mark a large `@kernel` that returns None. Other kernels link to its machine code.

    Any other function is compiled again within each `@kernel` that calls it.
    """
    return cast(
        Any, partial(Kernel, cost=cost, is_entry_point=True, allocates=True, is_shared=True)
    )


@overload
def inline_kernel[Function: Callable[..., Any]](function: Function, /) -> Function: ...
@overload
def inline_kernel[Function: Callable[..., Any]](
    *, interpreted: Callable[..., Any]
) -> Callable[[Function], Function]: ...
def inline_kernel(function: Any = None, /, *, interpreted: Callable[..., Any] | None = None) -> Any:
    """Mark a step of an inner loop. Only kernels call it, and it is always inlined.

    It may neither allocate nor return an array, so it does no reference counting. `interpreted` is
    an equivalent function, usually vectorized with NumPy, for the interpreter to run instead.
    """
    decorate = partial(Kernel, inline=True, interpreted=interpreted)
    return decorate if function is None else decorate(function)


@overload
def internal_kernel[Function: Callable[..., Any]](function: Function, /) -> Function: ...
@overload
def internal_kernel[Function: Callable[..., Any]](
    *, interpreted: Callable[..., Any]
) -> Callable[[Function], Function]: ...
def internal_kernel(
    function: Any = None, /, *, interpreted: Callable[..., Any] | None = None
) -> Any:
    """Like `inline_kernel`, but for a long function, which would be slow to compile many times."""
    decorate = partial(Kernel, interpreted=interpreted)
    return decorate if function is None else decorate(function)


def allocating_kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Mark a function that only kernels call, and that may allocate and return any value."""
    return cast(Function, Kernel(function, allocates=True))


def bind_kernel[Result](function: Callable[..., Result], *leading: Any) -> Callable[..., Result]:
    """Like `functools.partial` for a `@kernel`, with all remaining arguments given by position.

    The `leading` arguments are named tuples, which compiled code receives by reference: it may read
    their fields, but may not index or unpack them, nor return a view of their arrays.
    """
    target = cast(Kernel[..., Result], function)
    bind_compiled = cache(lambda: cast(Any, target.compiled).bind(*leading))

    def call(*args: Any) -> Result:
        if _IS_JIT_DISABLED:
            return target(*leading, *args)
        if interpreter_budget_us > 0 and target._should_interpret(*leading, *args):
            return target._interpret(*leading, *args)
        return bind_compiled()(*args)

    return call


@contextmanager
def force_compilation() -> Iterator[None]:
    """Run every kernel compiled within this block, however small its input."""
    global interpreter_budget_us
    previous_budget_us, interpreter_budget_us = interpreter_budget_us, 0
    try:
        yield
    finally:
        interpreter_budget_us = previous_budget_us


def select_compiled_modules(selector: Callable[[str], bool]) -> None:
    """From now on compile the kernels of each module whose name `selector` accepts.

    Other kernels are interpreted if they state a `cost`, whatever it is.
    """
    global interpreter_budget_us, _selector
    interpreter_budget_us, _selector = np.inf, selector


def prefetch(array: np.ndarray, index: int | np.integer) -> None:
    """Have the processor start loading `array.flat[index]`, which a kernel will soon read.

    The cache misses of a large table can then overlap. It is only a hint: any `index` is safe, and
    the interpreter ignores it.
    """


def _announce_compilation() -> None:
    """Log a warning, which Python prints by default, unless another kernel has just caused one."""
    global _last_compilation_time
    if time.monotonic() - _last_compilation_time > _ANNOUNCEMENT_INTERVAL_SECONDS:
        logging.getLogger(__name__).warning(
            "postagger is compiling code for this machine, once. "
            "To compile all of it in advance, run: postagger compile"
        )
    _last_compilation_time = time.monotonic()


@cache
def _import_backend() -> ModuleType:
    # An exception from a signal handler would leave Numba half imported, and unusable.
    with defer_signal_handlers():
        return import_module("postagger.runtime.numba_compat")


@cache
def _prepare_compiler() -> None:
    """Load what compiling needs, and loading from the cache does not."""
    with defer_signal_handlers():
        _import_backend().register_prefetch(prefetch)
        import_module("postagger.runtime.simd_lowering")
        import_module("postagger.runtime.block_lowering")
        import_module("postagger.runtime.python_lowering")
        _import_backend().load_registries()
