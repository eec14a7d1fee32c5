"""Read attributes and items: the frontend's, the project's own, and others."""

import ast
import operator
from dataclasses import replace

from . import classes, constants, dictionaries, imports, probes
from .api import PACKAGE
from .frames import Frame
from .records import Raises, Use
from .values import (
    OBSCURE,
    UNKNOWN,
    Class,
    Entries,
    Items,
    Known,
    Member,
    Opaque,
    Option,
    Outside,
    OwnName,
    SignatureOf,
    Value,
    either,
    just,
    truth_of,
)

# This stands for what `importlib.metadata.distribution` gives for the frontend.
DISTRIBUTION = Outside("cudnn_vendor:distribution")

_MOST_PARTS_IN_A_NAME = 9
# Too many objects have these for a guess to be of use.
_COMMON_NAMES = {name for kind in (dict, list, set, str) for name in dir(kind)}


def read(frame: Frame, node: ast.AST, owner: Value, name: str) -> Value:
    """Return the value of an attribute, and record its use if it is the frontend's."""
    if owner is UNKNOWN:
        return _of_unknown(frame, name)
    if owner.is_version:
        return constants.compute(constants.attribute(name), owner)
    # The shim's `Verdict` is kept as a flag. Its reason is empty where that is true.
    if name == "reason" and owner.is_flag and owner.is_telling:
        return Value({Known(""): owner.true_on, Known("refused"): owner.false_on})
    is_sure = is_certain(owner)
    values = []
    for option, releases in owner:
        if isinstance(option, Member):
            with frame.only_on(releases):
                value = _of_frontend(frame, node, option, name, is_sure)
        elif option == Known(None) and len(owner.options) > 1:
            continue
        else:
            value = _of_option(frame, node, option, name)
        values.append(value.only(releases))
    return either(values)


def is_certain(value: Value) -> bool:
    """Return whether a value is one thing on each release, or else is false."""
    seen = 0
    for option, releases in value:
        if truth_of(option) is not False:
            if releases & seen:
                return False
            seen |= releases
    return True


def item(frame: Frame, node: ast.AST, holder: Value, key: Value) -> Value:
    """Return the value of `holder[key]`."""
    if holder.of_kind(Entries):
        return dictionaries.item(holder, key)
    if holder.of_kind(SignatureOf):
        return probes.of_signature(frame, node, holder, key)
    if DISTRIBUTION in holder:
        return frame.program.api.version if key.texts() == ["Version"] else UNKNOWN
    if Outside("sys.modules") in holder and key.texts() == [PACKAGE]:
        return just(Member(PACKAGE))
    if holder.of_kind(Items):
        members = constants.members_of(holder) or []
        match list(key.options):
            case [Known(int(at))] if -len(members) <= at < len(members):
                return members[at]
    return constants.compute(operator.getitem, holder, key)


def of_signature(frame: Frame, node: ast.AST, *operands: Value) -> Value | None:
    """Return the result of an operation on a signature, if there is one among them."""
    if any(operand.of_kind(SignatureOf) for operand in operands):
        return probes.of_signature(frame, node, *operands)
    return None


def _of_frontend(
    frame: Frame, node: ast.AST, owner: Member, name: str, is_sure: bool
) -> Value:
    if name in probes.SIGNATURE_ATTRIBUTES:
        return just(SignatureOf(owner.name))
    if name == "__class__":
        return just(Member(owner.name))
    dotted = f"{owner.name}.{name}"
    if dotted.count(".") >= _MOST_PARTS_IN_A_NAME:
        return UNKNOWN
    # In a chain of calls, the attribute stands on the last line.
    place = frame.place(node)
    if isinstance(node, ast.Attribute):
        place = place._replace(line=node.end_lineno or place.line)
    frame.use(Use(place, dotted, Raises.ATTRIBUTE_ERROR, is_sure=is_sure))
    if not is_sure and not frame.program.api.knows(dotted):
        return UNKNOWN
    return imports.of_frontend(frame, dotted)


def _of_option(frame: Frame, node: ast.AST, owner: Option, name: str) -> Value:
    match owner:
        case Class():
            return classes.attribute(frame, owner, name)
        case OwnName(stem, earlier):
            longer = just(OwnName(stem, (*earlier, name)))
            value = imports.resolved(frame.program, longer)
            if value.is_telling:
                frame.touch_frontend()
            return value
        case Outside() if owner == DISTRIBUTION:
            is_version = name in ("version", "parsed_version")
            return frame.program.api.version if is_version else just(DISTRIBUTION)
        case Outside(dotted):
            return imports.of_outside(f"{dotted}.{name}")
        case SignatureOf():
            return just(owner)
        case Known():
            return constants.compute(constants.attribute(name), just(owner))
        case Opaque.OBSCURE:
            return OBSCURE
    return _of_unknown(frame, name)


def _of_unknown(frame: Frame, name: str) -> Value:
    """Guess an attribute of an unknown object, from what else has that name."""
    program = frame.program
    if name in probes.SIGNATURE_ATTRIBUTES:
        return just(SignatureOf(None))
    if name in _COMMON_NAMES:
        return UNKNOWN
    if guess := program.lessons.guess(name, frame.visit.module):
        frame.touch_frontend()
        return guess

    functions = program.functions_named.get(name)
    telling = program.lessons.telling_functions
    if not functions or not all(each.node in telling for each in functions):
        return UNKNOWN
    guesses = [
        replace(each, is_guess=True, receiver=classes.unknown_receiver(each))
        for each in functions
    ]
    return either(classes.read_function(frame, it) for it in guesses)
