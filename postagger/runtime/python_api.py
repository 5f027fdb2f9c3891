"""Functions of Python's C API, for compiled kernels that read or build lists of strings.

Every argument and result is a 64-bit integer, and an object is its address. `python_lowering`
generates the calls. A kernel must hold the GIL while it uses any but the first.
"""

from collections.abc import Callable

FUNCTIONS: list[Callable[..., int]] = []


def _declare(name: str) -> Callable[..., int]:
    def function(*arguments: int) -> int:
        raise NotImplementedError(f"only a compiled kernel can call {name}")

    function.__name__ = name
    FUNCTIONS.append(function)
    return function


acquire_gil = _declare("PyGILState_Ensure")
release_gil = _declare("PyGILState_Release")
clear_error = _declare("PyErr_Clear")
add_reference = _declare("Py_NewRef")
create_list = _declare("PyList_New")
get_list_size = _declare("PyList_Size")
get_list_item = _declare("PyList_GetItem")
set_list_item = _declare("PyList_SetItem")
create_tuple = _declare("PyTuple_New")
set_tuple_item = _declare("PyTuple_SetItem")
get_utf8 = _declare("PyUnicode_AsUTF8AndSize")
copy_memory = _declare("memcpy")
