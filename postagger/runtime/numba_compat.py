"""The compiler backend, which uses private Numba APIs. tests/runtime/ exercises each.

Numba optimizes and generates machine code for every function, and then again within each of its
callers. Here a function is only lowered to LLVM IR. A kernel that Python calls is linked with its
callees, optimized once, and emitted as an object file that exports nothing but its entry points:
one for Python and, if it is shared, one for other kernels. That object file is what the cache
holds, and loading it needs none of Numba's type registries.
"""

import opcode
import pickle
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from types import SimpleNamespace
from typing import Any

import llvmlite
import numba
from llvmlite import binding, ir
from numba import _dispatcher, _dynfunc, types
from numba.core import callwrapper, cgutils, codegen, environment, pythonapi, registry
from numba.core.compiler_lock import global_compiler_lock
from numba.core.runtime import rtsys
lazy from numba.cpython import numbers

from postagger.runtime import compile_cache
from postagger.runtime.gc_control import pause_gc
from postagger.runtime.packed_arguments import PackedType, pack_argument
from postagger.runtime.signals import defer_signal_handlers, propagate_handler_exceptions

# Part of every cache key. Increment it when a change here alters the machine code.
_BACKEND_VERSION = 7
_LINK_SUFFIX = ".link"  # follows a cache entry's name, in the symbol that other kernels call
_CONTEXT = registry.cpu_target.target_context


class _UnoptimizedLibrary(codegen.JITCodeLibrary):
    """LLVM IR that is linked into its callers and is never run on its own."""

    def _optimize_functions(self, ll_module: Any) -> None:
        ll_module.data_layout = self._codegen._data_layout

    def finalize(self) -> None:
        # Python may call a function that has a wrapper, as it does the methods of a typed list.
        names = (function.name for function in self._final_module.functions)
        if any(name.startswith("_ZN7cpython") for name in names):
            self.__class__ = codegen.JITCodeLibrary
            self.finalize()
        self._finalized = True

    def _get_module_for_linking(self) -> Any:
        """Return a new module of this library and all that it calls, each linked once."""
        libraries = [self]
        for library in libraries:
            if isinstance(library, _UnoptimizedLibrary):
                libraries += [
                    callee
                    for callee in dict.fromkeys(library._linking_libraries)
                    if callee not in libraries
                ]
        module = self._final_module.clone()
        # An optimized library contributes only the symbols that the module already refers to.
        for library in libraries[1:]:
            if isinstance(library, _UnoptimizedLibrary):
                module.link_in(library._final_module, preserve=True)
        for library in libraries:
            if not isinstance(library, _UnoptimizedLibrary):
                module.link_in(library._get_module_for_linking(), preserve=True)
        for function in module.functions:
            if not function.is_declaration and function.linkage == binding.Linkage.external:
                function.linkage = "linkonce_odr"
        return module

    def optimize_alone(self, function_name: str) -> None:
        module = self._get_module_for_linking()
        module.get_function(function_name).linkage = "external"
        pipeline, builder = self._codegen._module_pass_manager()
        pipeline.run(module, builder)
        self._final_module, self._linking_libraries = module, [rtsys.library]

    @property
    def codegen(self) -> Any:
        return SimpleNamespace(set_env=lambda name, environment: None)


@contextmanager
def _configure_lowering() -> Iterator[None]:
    """Apply `_UnoptimizedLibrary` to all that is compiled here, Numba's own overloads included.

    Signed integers also wrap around, as hashes require. Numba declares their overflow undefined.
    """
    with global_compiler_lock:
        get_flags, numbers._int_arith_flags = numbers._int_arith_flags, lambda result_type: []
        generator = _CONTEXT.codegen()
        library_class, generator._library_class = generator._library_class, _UnoptimizedLibrary
        try:
            yield
        finally:
            generator._library_class, numbers._int_arith_flags = library_class, get_flags


class _ConstantBoxingApi(pythonapi.PythonAPI):
    """Reads the class of a returned array from the constants, where Numba would unpickle it.

    Unpickling runs Python code, and so a pending signal handler, whose exception would be lost.
    """

    constants: Any

    def serialize_object(self, obj: object) -> Any:
        return obj if isinstance(obj, type) else super().serialize_object(obj)

    def unserialize(self, structptr: Any) -> Any:
        if not isinstance(structptr, type):
            return super().unserialize(structptr)
        constant = self.constants.read_const(self.constants.add_const(structptr))
        self.incref(constant)
        return constant


class _Wrapper(callwrapper.PyCallWrapper):
    def get_env(self, api: Any, builder: Any) -> Any:
        api.constants = super().get_env(api, builder)
        return api.constants


def create_callee(function: Callable[..., Any], *, inline: bool, allocates: bool) -> Any:
    """Return a dispatcher that only compiled code may call."""
    dispatcher = numba.njit(
        error_model="numpy",
        forceinline=inline,
        no_cpython_wrapper=True,
        no_cfunc_wrapper=True,
        _nrt=allocates,
    )(function)
    get_template = dispatcher.get_call_template

    def get_call_template(args: Any, kws: Any) -> Any:
        # By default Numba compiles another overload for each literal argument of a caller.
        overload_count = len(dispatcher.overloads)
        template = get_template(list(map(types.unliteral, args)), kws)
        for result in list(dispatcher.overloads.values())[overload_count:]:
            name = result.fndesc.llvm_func_name
            if inline and _is_innermost_loop(function):
                result.library.optimize_alone(name)
            elif not inline and _has_loop(function):
                # LLVM inlines any function that has one caller, and is slow on the huge result.
                result.library.get_function(name).add_function_attribute("noinline")
        return template

    dispatcher.get_call_template = get_call_template
    return dispatcher


def _is_innermost_loop(function: Any) -> bool:
    """Return whether `function` has a `for` loop, and calls no kernel that has one.

    It is vectorized before it is inlined. Inlined first, with a constant length, its loop would be
    unrolled into scalar code.
    """
    return _has_loop(function) and not any(map(_has_loop, _iterate_callees(function)))


def _has_loop(function: Any) -> bool:
    return opcode.opmap["FOR_ITER"] in function.__code__.co_code[::2]


def _iterate_callees(function: Any) -> Iterator[Any]:
    for name in function.__code__.co_names:
        if isinstance(callee := function.__globals__.get(name), registry.CPUDispatcher):
            yield callee.py_func
            yield from _iterate_callees(callee.py_func)


class EntryPoint(registry.CPUDispatcher):
    """The dispatcher through which Python calls a kernel.

    `fingerprint` identifies the kernel's code. `get_callee` is called on a cache miss, and returns
    the kernel as `create_callee` does.
    """

    def __init__(
        self,
        function: Callable[..., Any],
        fingerprint: str,
        get_callee: Callable[[], Any],
        is_shared: bool = False,
    ) -> None:
        super().__init__(function, targetoptions={"nopython": True})
        self._fingerprint, self._get_callee, self._is_shared = fingerprint, get_callee, is_shared
        self._functions: dict[tuple[Any, ...], Callable[..., Any]] = {}

    @global_compiler_lock
    def compile(self, sig: tuple[Any, ...]) -> Any:
        if sig not in self._functions:
            self._functions[sig] = _loaded_functions[self._load_entry(sig)]
            self._insert([argument._code for argument in sig], self._functions[sig], False)
        return self._functions[sig]

    def create_link(self) -> Any:
        """Return a function for compiled code, which calls this kernel in its own object file."""

        def type_call(typing_context: Any, *arguments: Any) -> Any:
            argument_types = tuple(map(types.unliteral, arguments))

            def emit_call(context: Any, builder: Any, signature: Any, values: Any) -> Any:
                convention, name = context.call_conv, self._load_entry(argument_types)
                function_type = convention.get_function_type(types.none, argument_types)
                function = cgutils.get_or_insert_function(
                    builder.module, function_type, name + _LINK_SUFFIX
                )
                operands = cgutils.unpack_tuple(builder, values[0])
                status, result = convention.call_function(
                    builder, function, types.none, argument_types, operands
                )
                with cgutils.if_unlikely(builder, status.is_error):
                    convention.return_status_propagate(builder, status)
                return result

            return types.none(types.StarArgTuple.from_types(argument_types)), emit_call

        return numba.extending.intrinsic(type_call)

    def _load_entry(self, signature: tuple[Any, ...]) -> str:
        """Load the kernel for `signature`, from the cache or by compiling it. Return its name."""
        key = self._fingerprint, _describe_target(), list(map(_describe_type, signature))
        name = compile_cache.compute_entry_name(self.py_func.__name__, key)
        if not _load_cached_entry(name):
            with propagate_handler_exceptions():
                payload, is_relocatable = _emit_object(
                    self._get_callee(), signature, name, self._is_shared
                )
            if is_relocatable:
                compile_cache.write_entry(name, payload)
            _load_object(payload, name)
        return name

    def bind(self, *leading: Any) -> Callable[..., Any]:
        """Return the kernel with its `leading` arguments fixed, and passed by reference."""
        functions: dict[bytes, Callable[..., Any]] = {}
        leading_types = tuple(PackedType(numba.typeof(value)) for value in leading)
        tables = list(map(pack_argument, leading))
        addresses = tuple(table.ctypes.data for table in tables)

        def call(*args: Any) -> Any:
            key = _dispatcher.compute_fingerprint(args)
            if key not in functions:
                functions[key] = self.compile(leading_types + tuple(map(numba.typeof, args)))
            return functions[key](*addresses, *args)

        call.__dict__["referents"] = leading, tables  # keeps the addresses valid
        return call


_loaded_functions: dict[str, Callable[..., Any]] = {}


def _emit_object(
    callee: Any, signature: tuple[Any, ...], name: str, is_shared: bool
) -> tuple[bytes, bool]:
    """Compile `callee` behind a Python wrapper, the symbol `name`, that releases the GIL.

    Return the payload for `_load_object`, and whether it is free of this process's addresses.
    """
    with _configure_lowering(), pause_gc():
        callee.compile(signature)
        result = callee.overloads[signature]
        library = _CONTEXT.codegen().create_library(name)
        constants = _add_wrapper(library, result.fndesc, name)
        library.add_linking_library(result.library)
    module = library._get_module_for_linking()
    if is_shared:
        function = module.get_function(result.fndesc.llvm_func_name)
        function.add_function_attribute("noinline")
        function.name = name + _LINK_SUFFIX
    for value in (*module.functions, *module.global_variables):
        if not value.is_declaration:
            value.linkage = "external" if value.name.startswith(name) else "internal"
    _optimize_module(module)
    global_names = (variable.name for variable in module.global_variables)
    has_addresses = any(name.startswith("numba.dynamic.globals") for name in global_names)
    machine_code = _CONTEXT.codegen()._tm.emit_object(module)
    imports = [
        value.name
        for value in (*module.functions, *module.global_variables)
        if value.is_declaration and not value.name.startswith("llvm.")
    ]
    return pickle.dumps((machine_code, constants, imports)), not has_addresses


def _optimize_module(module: Any) -> None:
    # Redundant reference counting goes first, since it would keep loops from being vectorized.
    cleanup = binding.create_new_module_pass_manager()
    cleanup.add_sroa_pass()
    cleanup.add_simplify_cfg_pass()
    cleanup.add_instruction_combine_pass()
    cleanup.add_post_order_function_attributes_pass()
    cleanup.add_ipsccp_pass()
    cleanup.add_simplify_cfg_pass()
    cleanup.add_dead_arg_elimination_pass()
    cleanup.add_refprune_pass()
    cleanup.run(module, _CONTEXT.codegen()._pass_builder())
    pipeline, builder = _CONTEXT.codegen()._module_pass_manager()
    pipeline.run(module, builder)


def _add_wrapper(library: Any, descriptor: Any, name: str) -> list[object]:
    """Add the function that unboxes arguments and boxes the result. Return its Python constants."""
    context = _CONTEXT.subtarget(enable_nrt=True)
    context.get_env_name = lambda _: f"{name}.constants"
    context.get_python_api = lambda builder: _ConstantBoxingApi(context, builder)
    module = context.create_module("wrapper")
    function_type = context.call_conv.get_function_type(descriptor.restype, descriptor.argtypes)
    function = ir.Function(module, function_type, descriptor.llvm_func_name)
    wrapper_environment = environment.Environment({})
    with context.push_code_library(library):
        _Wrapper(context, module, function, descriptor, wrapper_environment, None, True).build()
    library.add_ir_module(module)
    library.get_function(descriptor.llvm_cpython_wrapper_name).name = name
    return wrapper_environment.consts


def _load_cached_entry(name: str) -> bool:
    if name in _loaded_functions:
        return True
    payload = compile_cache.read_entry(name)
    return payload is not None and _load_object(payload, name)


def _load_object(payload: bytes, name: str) -> bool:
    """Add the function to `_loaded_functions`, unless the cache lacks one that it links to."""
    machine_code, constants, imports = pickle.loads(payload)
    links = {symbol for symbol in imports if symbol.endswith(_LINK_SUFFIX)}
    if not all(_load_cached_entry(link.removesuffix(_LINK_SUFFIX)) for link in links):
        return False
    with defer_signal_handlers():
        rtsys.initialize(_CONTEXT)
        if not all(map(binding.address_of_symbol, set(imports) - links)):
            load_registries()  # a few of them define symbols
        engine = _CONTEXT.codegen()._engine._ee
        engine.add_object_file(binding.ObjectFileRef.from_data(machine_code))
        engine.finalize_object()
        scope = environment.Environment({})
        scope.consts[:] = constants
        _CONTEXT.codegen().set_env(f"{name}.constants", scope)
        address = engine.get_function_address(name)
        _loaded_functions[name] = _dynfunc.make_function(numba, name, "", address, scope, ())
    return True


@cache
def _describe_target() -> object:
    """Return everything apart from the source and the signature that machine code depends on."""
    config = numba.config
    settings = int(config.OPT), config.LOOP_VECTORIZE, config.SLP_VECTORIZE, config.BOUNDSCHECK
    versions = _BACKEND_VERSION, numba.__version__, llvmlite.__version__
    return versions, settings, _CONTEXT.codegen().magic_tuple()


def _describe_type(numba_type: Any) -> object:
    if isinstance(numba_type, PackedType):
        return "packed", _describe_type(numba_type.inner)
    if isinstance(numba_type, types.BaseTuple):
        return getattr(numba_type, "fields", None), list(map(_describe_type, numba_type))
    return str(numba_type)


def load_registries() -> None:
    """Import the modules that Numba would import during its first compilation."""
    _CONTEXT.refresh()


def register_prefetch(prefetch: Callable[..., None]) -> None:
    """Compile each call `prefetch(array, index)` to the processor's prefetch instruction."""

    def emit_prefetch(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        array = context.make_array(signature.args[0])(context, builder, arguments[0])
        pointer_type = ir.IntType(8).as_pointer()
        address = builder.bitcast(builder.gep(array.data, arguments[1:]), pointer_type)
        read_access, level_two_locality, data_cache = map(ir.IntType(32), (0, 2, 1))
        operands = [address, read_access, level_two_locality, data_cache]
        function_type = ir.FunctionType(ir.VoidType(), [operand.type for operand in operands])
        intrinsic = builder.module.declare_intrinsic("llvm.prefetch", [pointer_type], function_type)
        builder.call(intrinsic, operands)
        return context.get_dummy_value()

    numba.extending.type_callable(prefetch)(lambda _: lambda array, index: numba.void)
    numba.extending.lower_builtin(prefetch, types.Array, types.Integer)(emit_prefetch)
