"""Make the outline of a module from its source. None of it is run."""

import ast
import gc
import posixpath
import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property, lru_cache

from . import instance_attributes, signatures
from .lazy_names import ModuleCode, imported_by
from .outlines import UNKNOWN_BASE, UNREAD, Binding, Form, Outline, Reference

Function = ast.FunctionDef | ast.AsyncFunctionDef
Names = dict[str, Binding]

_MOST_REMEMBERED = 1024

# A function is called in the same way with these as without them.
_PLAIN_DECORATORS = {
    "abstractmethod",
    "cache",
    "classmethod",
    "contextmanager",
    "dsl_user_op",
    "jit",
    "kernel",
    "lru_cache",
    "no_grad",
    "staticmethod",
}
_PROPERTY_DECORATORS = {"property", "cached_property", "setter", "deleter"}
_PLAIN_CLASS_DECORATORS = {"dataclass", "final", "runtime_checkable", "unique"}
_TESTS_THAT_FAIL_ON_IMPORT = (
    "TYPE_CHECKING",
    "typing.TYPE_CHECKING",
    "__name__ == '__main__'",
)

# Searching a file's text costs far less than walking all of its functions.
_GLOBAL_STATEMENT = re.compile(rb"\n[ \t]+global ([\w, ]+)")
_SETATTR_ON_A_NAME = re.compile(rb"setattr\(\s*(\w+),")
_WRITE_TO_GLOBALS = re.compile(
    rb"""globals\(\) (
        \[ [^]\n]+ \] \s* =[^=]     # globals()[name] = value
        | \.(update|setdefault)
    )""",
    re.VERBOSE,
)
_REPLACES_ITSELF = re.compile(rb"sys\.modules\[__name__\] *=[^=]")


# Most files are the same in the next release.
@lru_cache(maxsize=_MOST_REMEMBERED)
def outline(path: str, source: bytes) -> Outline | None:
    """Return the names that a file of the package binds, if it parses."""
    with _no_collection():
        tree = _parsed(source)
        if tree is None:
            return None
        if _REPLACES_ITSELF.search(source):
            return UNREAD
        package = module_at(posixpath.dirname(path))
        try:
            return _Reader(source, tree, module_at(path), package).module_outline()
        except RecursionError:
            return None


def module_at(path: str) -> str:
    """Return the name under which a file or a folder of the package is imported."""
    stem = path.removeprefix("python/").removesuffix(".py")
    return stem.removesuffix("/__init__").replace("/", ".")


def _parsed(source: bytes) -> ast.Module | None:
    """Return a file's syntax tree, or None if it does not parse."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        try:
            return ast.parse(source)
        except (SyntaxError, ValueError, RecursionError):
            return None


@contextmanager
def _no_collection() -> Iterator[None]:
    """Pause the garbage collector, which would rescan a syntax tree as it grows."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


class _Reader:
    """Reads one module's statements, in the order that an import runs them."""

    def __init__(
        self, source: bytes, tree: ast.Module, module: str, package: str
    ) -> None:
        self._source = source
        self._body = tree.body
        self._module = module
        self._package = package
        self._names: Names = {}
        self._star_imports: list[Reference] = []

    def module_outline(self) -> Outline:
        """Return the names that the module binds, at once or lazily."""
        self._bind_all(self._body, self._names)
        served = self._served(self._body, self._names)
        stored = Outline({})
        if _WRITE_TO_GLOBALS.search(self._source):
            stored = self._code.stored()
        aliases = self._code.aliases if b"sys.modules[" in self._source else ()
        return Outline(
            self._possible_globals() | served.names | self._names | stored.names,
            bases=tuple(self._star_imports),
            binds_more=stored.binds_more or self._hands_out_globals(),
            serves_more=served.serves_more,
            exported=tuple(self._exported()),
            aliases=aliases,
        )

    @cached_property
    def _code(self) -> ModuleCode:
        return ModuleCode(self._module, self._package, self._body)

    @cached_property
    def _given_to_setattr(self) -> set[str]:
        return {name.decode() for name in _SETATTR_ON_A_NAME.findall(self._source)}

    def _served(self, body: list[ast.stmt], names: Names) -> Outline:
        """Return what the `__getattr__` of a module or a class serves."""
        for node in reversed(body):
            if isinstance(node, ast.FunctionDef) and node.name == "__getattr__":
                return self._code.served_by(node)
            match node:
                case ast.Assign([ast.Name(id="__getattr__")], ast.Call() as factory):
                    return self._code.listed_for(factory)
        return Outline({}, serves_more="__getattr__" in names)

    def _possible_globals(self) -> Names:
        listed = b" ".join(_GLOBAL_STATEMENT.findall(self._source)).decode()
        return dict.fromkeys(listed.replace(",", " ").split(), Binding(Form.POSSIBLE))

    def _hands_out_globals(self) -> bool:
        """Return whether the import lets other code write to the module."""
        for node in self._body:
            match node:
                case ast.Expr(value=ast.Call(func=ast.Name(id="exec" | "setattr"))):
                    return True
                case ast.Expr(value=ast.Call(args=arguments)):
                    if "globals()" in map(ast.unparse, arguments):
                        return True
        return False

    def _exported(self) -> Iterator[str]:
        for node in self._body:
            match node:
                case ast.Assign(targets=[ast.Name(id="__all__")], value=listed):
                    for item in ast.walk(listed):
                        if isinstance(item, ast.Constant):
                            yield str(item.value)

    def _is_class_body(self, names: Names) -> bool:
        return names is not self._names

    def _bind_all(self, body: list[ast.stmt], names: Names) -> None:
        for node in body:
            self._bind(node, names)

    def _bind(self, node: ast.stmt, names: Names) -> None:
        match node:
            case ast.FunctionDef() | ast.AsyncFunctionDef():
                names[node.name] = self._function(node, self._is_class_body(names))
            case ast.ClassDef():
                names[node.name] = self._class(node)
            case ast.Import() | ast.ImportFrom():
                for name, origin in imported_by(node, self._package):
                    if name == "*":
                        self._star_imports.append(Reference(origin.module))
                    else:
                        names[name] = Binding(Form.LINK, origin)
            case ast.Assign(targets=targets, value=value):
                for target in targets:
                    self._assign(target, self._assigned(value, names), names)
            case ast.AnnAssign(target=target, value=ast.expr() as value):
                self._assign(target, self._assigned(value, names), names)
            case ast.AnnAssign(target=target) if self._is_class_body(names):
                self._assign(target, Binding(Form.VALUE), names)
            case ast.Delete(targets=targets):
                for target in targets:
                    names.pop(ast.unparse(target), None)
            case ast.If():
                self._bind_branches(node, names)
            case ast.Try():
                self._bind_attempt(node, names)
            case _:
                for name in _stored_names(node):
                    names[name] = Binding(Form.OPAQUE)

    def _bind_branches(self, node: ast.If, names: Names) -> None:
        if ast.unparse(node.test) in _TESTS_THAT_FAIL_ON_IMPORT:
            self._bind_all(node.orelse, names)
            return
        before = dict(names)
        self._bind_all(node.body, names)
        after_body = dict(names)
        names.update(before)
        self._bind_all(node.orelse, names)
        for name, entry in after_body.items():
            if names.get(name) != entry:
                names[name] = _either(entry, names.get(name))

    def _bind_attempt(self, node: ast.Try, names: Names) -> None:
        # The handlers go first, since what they bind is only a fallback.
        for handler in node.handlers:
            self._bind_all(handler.body, names)
        self._bind_all([*node.body, *node.orelse, *node.finalbody], names)

    def _assign(self, target: ast.expr, entry: Binding, names: Names) -> None:
        match target:
            case ast.Name(id=name):
                names[name] = entry
            case ast.Attribute(value=ast.Name(id=owner), attr=name) if owner in names:
                if members := names[owner].members:
                    members.names[name] = Binding(Form.OPAQUE)
            case _:
                names.update(dict.fromkeys(_stored_names(target), Binding(Form.OPAQUE)))

    def _assigned(self, value: ast.expr, names: Names) -> Binding:
        """Return what an assignment binds its target to."""
        match value:
            case ast.Name(id=name) if self._is_class_body(names) and name in names:
                return names[name]
            case ast.Name() | ast.Attribute():
                return self._alias(value, names)
            case ast.Call(func=ast.Name(id="staticmethod"), args=[inner]):
                return self._alias(inner, self._names)
            case ast.Call(func=function):
                return Binding(Form.VALUE, self._reference(function))
            case ast.Lambda() | ast.IfExp() | ast.Subscript() | ast.BoolOp():
                return Binding(Form.OPAQUE)
        return Binding(Form.VALUE)

    def _alias(self, value: ast.expr, names: Names) -> Binding:
        target = self._reference(value)
        # A function that is put in a class loses its first parameter.
        if not target or self._is_class_body(names):
            return Binding(Form.OPAQUE)
        return Binding(Form.LINK, target)

    def _reference(self, node: ast.expr | None) -> Reference | None:
        """Return what a name, or an attribute of one, stands for at this point."""
        match node:
            case ast.Name(id=name) if name in self._names:
                entry = self._names[name]
                if entry.form is Form.LINK:
                    return entry.target
                return Reference(self._module, (name,))
            case ast.Name(id=name) if not self._star_imports:
                return Reference("builtins", (name,))
            case ast.Attribute(value=owner_node, attr=name):
                owner = self._reference(owner_node)
                return owner.child(name) if owner else None
        return None

    def _annotated(self, node: ast.expr | None) -> Reference | None:
        """Return the frontend's class that an annotation may name."""
        match node:
            case ast.Constant(value=str(name)) | ast.Name(id=name):
                # It may be defined further down.
                return Reference(self._module, tuple(name.split(".")))
        return self._reference(node)

    def _function(self, node: Function, is_in_class: bool) -> Binding:
        decorators = _decorators(node)
        if decorators & _PROPERTY_DECORATORS:
            return Binding(Form.VALUE)
        if not decorators <= _PLAIN_DECORATORS:
            return Binding(Form.FUNCTION)
        signature = signatures.of_definition(node.args)
        if is_in_class and "staticmethod" not in decorators:
            if signature.positional and signature.positional[0] not in ("self", "cls"):
                # It may be meant for a call on the class, which passes no instance.
                return Binding(Form.FUNCTION)
            signature = signature.without_self()
        returns = None if "contextmanager" in decorators else node.returns
        return Binding(Form.FUNCTION, self._annotated(returns), (signature,))

    def _class(self, node: ast.ClassDef) -> Binding:
        names: Names = {}
        self._bind_all(node.body, names)
        bases = tuple(self._base(base) for base in node.bases)
        decorators = _decorators(node)
        is_record = "dataclass" in decorators or signatures.NAMED_TUPLE in bases
        if is_record:
            names.setdefault("__init__", _record_constructor(node, bases))

        attributes = set(instance_attributes.set_by(node))
        served = self._served(node.body, names)
        is_plain = decorators <= _PLAIN_CLASS_DECORATORS and not node.keywords
        if not is_plain or "__new__" in names:
            bases += (UNKNOWN_BASE,)
        set_on_self = sorted(attributes - {instance_attributes.ANY})
        members = Outline(
            served.names | dict.fromkeys(set_on_self, Binding(Form.ATTRIBUTE)) | names,
            bases,
            binds_more=node.name in self._given_to_setattr,
            serves_more=served.serves_more or instance_attributes.ANY in attributes,
        )
        return Binding(Form.CLASS, members=members)

    def _base(self, node: ast.expr) -> Reference:
        generic = node.value if isinstance(node, ast.Subscript) else node
        return self._reference(generic) or UNKNOWN_BASE


def _either(first: Binding, second: Binding | None) -> Binding:
    """Return what a name is if it may be bound in either of two ways."""
    if not second:
        return first
    both_are_values = first.form is second.form is Form.VALUE
    return Binding(Form.VALUE if both_are_values else Form.OPAQUE)


def _decorators(node: Function | ast.ClassDef) -> set[str]:
    """Return the last word of each decorator's name."""
    called = [
        each.func if isinstance(each, ast.Call) else each
        for each in node.decorator_list
    ]
    return {ast.unparse(each).rpartition(".")[2] for each in called}


def _record_constructor(node: ast.ClassDef, bases: tuple[Reference, ...]) -> Binding:
    """Return the `__init__` that Python writes for a dataclass or a named tuple."""
    may_inherit_fields = bool(set(bases) - {signatures.NAMED_TUPLE})
    if may_inherit_fields:
        return Binding(Form.FUNCTION)
    return Binding(Form.FUNCTION, signatures=(signatures.of_fields(node),))


def _stored_names(node: ast.AST) -> Iterator[str]:
    """Yield the names that a statement or a target binds in its own scope."""
    match node:
        case ast.Name(id=name, ctx=ast.Store()):
            yield name
        case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef():
            yield node.name
        case ast.alias(name=name, asname=other_name):
            yield other_name or name.partition(".")[0]
        case ast.comprehension() | ast.Lambda():
            return
        case _:
            for child in ast.iter_child_nodes(node):
                yield from _stored_names(child)
