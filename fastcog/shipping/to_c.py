"""A policy as a C99 file that stands alone, and as its header."""

import re
from collections.abc import Sequence
from textwrap import fill, wrap
from typing import Any

import numpy as np

from ..policies.policy import Policy
from ..tasks.task import Task
from . import c_functions as c
from .header import header, inert
from .legend import variables
from .precisions import INDICES, TYPES, Program
from .tables import literal
from .vectors import vectors

INCLUDES = {"double": "#include <math.h>", "float": c.UNFUSED, "fixed": "#include <stdint.h>"}
BUILD = {
    "double": "Link with -lm. Do not use -ffast-math. Any score is for a double of 64 bits.",
    "float": "It needs no library. Do not use -ffast-math.",
    "fixed": "It needs no library. No sum can overflow, whatever the observation.",
}
FIXED = (
    "Each number is round(value * 2^bits), with the bits listed above. They are also in "
    "fastcog_observation_bits{}. An observation that is too large must saturate, as it does in "
    "the header's fastcog_to_fixed."
)
SELF_TEST = "With -DFASTCOG_SELF_TEST, fastcog_self_test() counts the test vectors that fail."
LINKAGE = "#ifdef __cplusplus\n{}\n#endif"


def source(policy: Policy, task: Task | None, program: Program, score: str) -> str:
    sizes = f"DIMENSIONS = {policy.partition.dimensions}"
    sizes += f", CONTROLS = {controls}" if (controls := len(program.control_bits)) else ""
    names = [inert(variable.name) for variable in variables(policy, task)]
    functions = _functions(program, names)
    # An inequality and a lone law are written out, and so need no tables.
    used = _words(functions)
    values = {name: value for name, value in program.tables.items() if name in used}
    parts = [
        _comment(policy, task, program, score),
        INCLUDES[program.precision],
        _declarations(program),
        f"enum {{ {sizes} }};",
        "\n".join(f"const {name} = {_literal(x)};" for name, x in _bits(program).items()),
        _tables(values),
        *functions,
        _self_test(policy, task, program),
    ]
    return _joined(parts, program)


def interface(policy: Policy, task: Task | None, program: Program, score: str, stem: str) -> str:
    """The header. Its macros are named after its file, so that a program may include several."""
    prefix = "_".join(["FASTCOG", *re.findall("[A-Z0-9]+", stem.upper())])
    sizes = {"OBSERVATIONS": program.observation_bits, "CONTROLS": program.control_bits}
    parts = [
        _comment(policy, task, program, score),
        f"#ifndef {prefix}_H\n#define {prefix}_H",
        INCLUDES["fixed"] * program.fixed,
        "\n".join(f"#define {prefix}_{name} {len(x)}" for name, x in sizes.items() if len(x)),
        _declarations(program),
        c.TO_FIXED * program.fixed,
        "#endif",
    ]
    return _joined(parts, program)


def _joined(parts: list[str], program: Program) -> str:
    comment, *code = filter(None, parts)
    # A user's word may be NUMBER too, so comments stay as they are.
    typed = re.sub(
        r"(/\*.*?\*/)|NUMBER", lambda x: x[1] or TYPES[program.precision], "\n\n".join(code)
    )
    return f"{comment}\n\n{typed}\n"


def _comment(policy: Policy, task: Task | None, program: Program, score: str) -> str:
    bits = [x.tolist() for x in _bits(program).values()]
    controls, unless = len(program.control_bits), ", unless that is -1," * (not program.fixed)
    chosen = f"fastcog_act gives the index of the {'law' if policy.laws else 'action'}"
    lone = program.precision == "float" and policy.laws and program.method == "constant"
    checked = "a number in the observation" + ", or the law's sum," * bool(lone)
    chosen += "." if program.fixed else f", or -1 if {checked} is not finite."
    written = "the inputs" if policy.laws else "the action's control"
    paragraphs = [
        chosen,
        f"fastcog_control gives the same, and{unless} writes {written}: an array of length "
        f"{controls}." * bool(controls),
        FIXED.format(", and a control's in fastcog_control_bits" * bool(controls)) * program.fixed,
        f"C99 or C++, with no allocation and no state. {BUILD[program.precision]}",
        SELF_TEST,
    ]
    lines = [*header(policy, task, *bits), ""]
    lines += [line for paragraph in paragraphs for line in wrap(paragraph, 90)]
    lines += ["", *wrap(" ".join(map(inert, score.split(" "))), 90)] if score else []
    return "\n".join(["/*", *(f" * {line}".rstrip() for line in lines), " */"])


def _bits(program: Program) -> dict[str, np.ndarray]:
    both = {"observation": program.observation_bits, "control": program.control_bits}
    return {
        f"int8_t fastcog_{name}_bits[{len(bits)}]": bits
        for name, bits in both.items()
        if program.fixed and len(bits)
    }


def _declarations(program: Program) -> str:
    lines = [
        LINKAGE.format('extern "C" {'),
        *(f"extern const {name};" for name in _bits(program)),
        "int fastcog_act(const NUMBER *observation);",
        "int fastcog_control(const NUMBER *observation, NUMBER *control);"
        * bool(len(program.control_bits)),
        "int fastcog_self_test(void);",
        LINKAGE.format("}"),
    ]
    return "\n".join(filter(None, lines))


def _functions(program: Program, names: Sequence[str]) -> list[str]:
    values, exact = program.tables, program.precision == "double"
    functions = [_lookup(program, names), c.ACT % _guard(program)]
    if "controls" in values:
        functions.append(c.CONTROL)
    elif "law" in values and exact:
        functions.append(c.EXACT_LAW)
    elif "law" in values and program.method != "constant":
        functions += [c.CLIPPED, c.LAWS]
    elif "law" in values and program.fixed:
        functions += [c.CLIPPED, _one_law(program, names)]
    elif "law" in values:
        functions = [c.CLIPPED, c.ONE_FLOAT_LAW % _one_law(program, names)]
    times = "product({}, {})" if program.fixed else "{} * {}"
    first, rest = times.format("row[1]", "x[0]"), times.format("row[1 + d]", "x[d]")
    helpers = {
        "around": c.AROUND_IN.get(program.precision, ""),
        "dot": _filled(c.DOT, first=first, next=rest),
        "product": c.PRODUCT,
    }
    for name, helper in helpers.items():
        if name in _words(functions):
            functions.insert(0, helper)
    return functions


def _words(functions: list[str]) -> set[str]:
    return set(re.findall(r"\w+", re.sub(r"/\*.*?\*/", "", "".join(functions))))


def _filled(template: str, **fields: object) -> str:
    """C is too full of braces for `format`."""
    return re.sub(r"\{(\w+)\}", lambda found: str(fields[found[1]]), template)


def _lookup(program: Program, names: Sequence[str]) -> str:
    values = program.tables
    match program.method:
        case "constant":
            return c.LOOKUPS["constant"] % values["action"][0]
        case "inequality":
            (offset, *slopes), (below, above) = values["plane"][0], values["action"]
            terms, threshold = _sum(slopes, 0, names), _number(0 - offset)
            return _filled(c.INEQUALITY, sum=terms, threshold=threshold, above=above, below=below)
        case "planes":
            tie = " + tie" * ("tie" in values)
            return _filled(c.PLANES, circles=c.CIRCLES * ("circle" in values), tie=tie)
    return c.LOOKUPS[program.method]


def _guard(program: Program) -> str:
    if program.precision == "float":
        return _all_finite([f"x[{d}]" for d in range(len(program.observation_bits))])
    return c.FINITE * (not program.fixed)


def _all_finite(floats: list[str]) -> str:
    factors = " * ".join([f"({floats[0]} - {floats[0]})", *floats[1:]])
    return c.FINITE_FLOATS % fill(factors, 80, subsequent_indent=" " * 10)


def _one_law(program: Program, names: Sequence[str]) -> str:
    values, sums, clips = program.tables, {}, []
    law = values["law"][chosen := values["action"][0]]
    for k, (offset, *gains) in enumerate(law):
        bounds = ", ".join(_number(values[end][k]) for end in ("lowest", "highest"))
        sums[f"input{k}"] = _sum(gains, offset, names)
        clips.append(f"    control[{k}] = clipped(input{k}, {bounds});")
    unread = [f"x[{d}]" for d in np.flatnonzero(~law[:, 1:].any(axis=0))]
    lines = [f"    NUMBER {name} = {terms};" for name, terms in sums.items()]
    if not program.fixed:
        lines.append(_all_finite([*sums, *unread]).rstrip())
    elif len(unread) == len(names):
        lines.append("    (void)x;")
    return c.ONE_LAW % ("\n".join(lines + clips), chosen)


def _sum(slopes: Sequence, offset: Any, names: Sequence[str]) -> str:
    """A term to a line, in the order of `dot`, and without those that are 0."""
    terms = []
    for d, (slope, name) in enumerate(zip(slopes, names, strict=True)):
        if isinstance(slope, np.integer) and slope:
            terms.append(f"+ product({slope}, x[{d}]) /* {name} */")
        elif slope:
            factor = "" if abs(slope) == 1 else f"{_number(abs(slope))} * "
            terms.append(f"{'-' if slope < 0 else '+'} {factor}x[{d}] /* {name} */")
    if offset:
        terms.append(f"{'-' if offset < 0 else '+'} {_number(abs(offset))}")
    return "\n        ".join(terms).removeprefix("+ ") or "0"


def _self_test(policy: Policy, task: Task | None, program: Program) -> str:
    given, chosen, controls = vectors(policy, task, program)
    values = {"test_observation": given, "test_action": chosen}
    values |= {"test_control": controls} if controls.size else {}
    function = c.SELF_TEST % (c.TEST_CONTROL * bool(controls.size))
    return f"#ifdef FASTCOG_SELF_TEST\n{_tables(values)}\n\n{function}\n#endif"


def _tables(values: dict[str, np.ndarray]) -> str:
    lines = []
    for name, value in values.items():
        sizes = "".join(f"[{size}]" for size in value.shape)
        lines.append(f"static const {_type(name, value)} {name}{sizes} = {_literal(value)};")
    return "\n".join(lines)


def _type(name: str, values: np.ndarray) -> str:
    """An index gets the smallest C type that is sure to hold it."""
    if name.removeprefix("test_") not in INDICES:
        return "uint32_t" if values.dtype == np.uint32 else "NUMBER"
    return "signed char" if values.max() < 2**7 else "short" if values.max() < 2**15 else "long"


def _literal(values: np.ndarray) -> str:
    texts = np.reshape([_number(x) for x in values.flat], values.shape)
    return literal(texts.tolist(), "{}", str)


def _number(value: Any) -> str:
    """The fewest digits that read back as the same number."""
    suffix = {"float32": "f", "uint32": "u"}.get(value.dtype.name, "")
    return f"{value!s}{suffix}"
