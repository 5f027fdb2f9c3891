"""The LLVM code of the calls in `python_api`. Importing this module registers them with Numba."""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import extending, types

from postagger.runtime import python_api
from postagger.runtime.simd_lowering import call_intrinsic


def _infer_type(first: Any = None, second: Any = None, third: Any = None) -> Any:
    return types.int64


def _register_call(function: Callable[..., int]) -> None:
    @extending.lower_builtin(function, types.VarArg(types.Any))
    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        operands = [
            context.cast(builder, value, kind, types.int64)
            for value, kind in zip(arguments, signature.args, strict=True)
        ]
        return call_intrinsic(builder, function.__name__, ir.IntType(64), *operands)

    extending.type_callable(function)(lambda _: _infer_type)


for _function in python_api.FUNCTIONS:
    _register_call(_function)
