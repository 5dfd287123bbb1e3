"""Turning a function of small arrays, lists and closures into one of plain numbers.

The function is run once with its arguments unknown. Whatever is known, such as shapes, slices and
most loops, is worked out then. What remains is written on a tape, as the source of a *flat*
function: it allocates nothing and has no branches, so it vectorises as a step of tuples does.
"""
