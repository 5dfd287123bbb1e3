"""A policy as C99. Each lookup repeats the arithmetic of its kernel, rounding for rounding."""

from typing import Any

import numpy as np

from ..policies.policy import Policy
from ..tasks.task import Task
from .header import header
from .tables import literal, shape, tables

COMMENT = "/* {} */"

USE = """\
int fastcog_act(const double *observation);
  gives the index of the {}, or -1 if a number in the observation is not finite."""
USE_CONTROL = """\
int fastcog_control(const double *observation, double *control);
  gives the same and, unless that is -1, writes {}, an array of length {}."""
BUILD = "C99, with no allocation and no state. Link with -lm, and do not use -ffast-math."

NEAREST = """\
/* Without its last 14 bits, so that distances which differ only by rounding tie. */
static double coarse(double distance)
{
    int exponent = 0;
    (void)frexp(distance, &exponent);
    if (exponent < -1021)
        exponent = -1021;
    return ldexp(floor(ldexp(distance, 39 - exponent)), exponent - 39);
}

/* The action of the nearest prototype. The first wins a tie. A weight is 1 / scale. */
static int choose(const double *x)
{
    double least = HUGE_VAL;
    int nearest = 0;
    for (int i = 0; i < (int)(sizeof action / sizeof action[0]); i++) {
        double distance = 0.0;
        for (int d = 0; d < DIMENSIONS; d++) {
            double gap = x[d] - prototype[i][d];
%s            gap *= weight[d];
            distance = fma(gap, gap, distance);
        }
        if (distance < least) {
            least = coarse(distance);
            nearest = i;
        }
    }
    return action[nearest];
}"""
AROUND = """\
            gap = fma(rint(gap * frequency[d]), -period[d], gap); /* the short way round */
"""

LOOKUPS = {
    "constant": """\
static int choose(const double *x)
{
    (void)x; /* there is one region */
    return action[0];
}""",
    "prototypes": NEAREST % "",
    "periodic": NEAREST % AROUND,
    "hyperplane": """\
static int choose(const double *x)
{
    double height = offset;
    for (int d = 0; d < DIMENSIONS; d++)
        height = fma(weight[d], x[d], height);
    return action[height > 0.0];
}""",
    "boxes": """\
/* An edge belongs to the bin above it. The last variable's bin changes fastest. */
static int choose(const double *x)
{
    long box = 0;
    for (int d = 0; d < DIMENSIONS; d++) {
        long low = first_edge[d], high = first_edge[d + 1];
        box *= high - low + 1;
        while (low < high) {
            long middle = (low + high) / 2;
            if (x[d] >= edge[middle])
                low = middle + 1;
            else
                high = middle;
        }
        box += low - first_edge[d];
    }
    return action[box];
}""",
    "tree": """\
/* Below a cut lies the next node, and at or above it the linked one. A leaf links to its cell. */
static int choose(const double *x)
{
    long node = 0;
    while (coordinate[node] >= 0)
        node = x[coordinate[node]] >= cut[node] ? link_to[node] : node + 1;
    return action[link_to[node]];
}""",
}

ACT = """\
int fastcog_act(const double *observation)
{
    for (int d = 0; d < DIMENSIONS; d++)
        if (!isfinite(observation[d]))
            return -1;
    return choose(observation);
}"""
CONTROL = """\
int fastcog_control(const double *observation, double *control)
{
    int chosen = fastcog_act(observation);
    for (int k = 0; chosen >= 0 && k < %d; k++)
        control[k] = controls[chosen][k];
    return chosen;
}"""
LAW = """\
/* A law has a row for each input: its offset, and then its gains. */
int fastcog_control(const double *observation, double *control)
{
    int chosen = fastcog_act(observation);
    for (int k = 0; chosen >= 0 && k < %d; k++) {
        double input = law[chosen][k][0];
        for (int d = 0; d < DIMENSIONS; d++) {
            /* Being volatile, the product is rounded before it is added, as in fastcog. */
            volatile double term = law[chosen][k][1 + d] * observation[d];
            input += term;
        }
        input = input > lowest[k] ? input : lowest[k];
        control[k] = input < highest[k] ? input : highest[k];
    }
    return chosen;
}"""


def source(policy: Policy, task: Task | None) -> str:
    method, values = tables(policy)
    uses, functions = [USE.format("law" if policy.laws else "action")], [LOOKUPS[method], ACT]
    if policy.inputs:
        uses.append(USE_CONTROL.format("the inputs", len(policy.inputs)))
        functions.append(LAW % len(policy.inputs))
    elif policy.controls:
        uses.append(USE_CONTROL.format("the action's control", len(policy.controls[0])))
        functions.append(CONTROL % len(policy.controls[0]))
    comment = [*header(policy, task), "", *"\n".join(uses).splitlines(), "", BUILD]
    parts = [
        "\n".join(["/*", *(f" * {line}".rstrip() for line in comment), " */"]),
        "#include <math.h>",
        "\n".join(use.splitlines()[0] for use in uses),
        f"enum {{ DIMENSIONS = {policy.partition.dimensions} }};",
        "\n".join(_declared(name, value) for name, value in values.items()),
        *functions,
    ]
    return "\n\n".join(parts) + "\n"


def _declared(name: str, value: Any) -> str:
    sizes = "".join(f"[{size}]" for size in shape(value))
    return f"static const {_type(np.array(value))} {name}{sizes} = {literal(value, '{}')};"


def _type(values: np.ndarray) -> str:
    """The smallest C type that is sure to hold the values."""
    if values.dtype.kind == "f":
        return "double"
    return "signed char" if values.max() < 2**7 else "short" if values.max() < 2**15 else "long"
