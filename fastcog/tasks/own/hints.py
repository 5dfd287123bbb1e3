"""What to write instead, for the slips that habits from NumPy and SciPy bring."""

from traceback import walk_tb

from fastcog_kernels.graph.owners import OURS

from .. import draws
from ..integration import rk4

_DRAWS = (getattr(draws, name).__code__ for name in draws.__all__)
_FORMS = {x: f"{x.co_name}({', '.join(x.co_varnames[: x.co_argcount])})" for x in _DRAWS}
_FORMS[rk4.__code__] = "rk4(rates, state, dt, *args), where rates(state, *args) gives a tuple"


def hint(error: BaseException) -> str:
    """The end of a message about an exception in a task's function. It may be empty."""
    if "'tuple' object does not support item" in str(error):
        return ": the state is a tuple, so return a new one"
    if "'Record' object has no attribute" in str(error):
        return ": rng has no methods, so pass it to a draw, as in fastcog.normal(rng)"
    form = None
    for frame, _ in walk_tb(error.__traceback__):
        ours = str(frame.f_globals.get("__name__")).startswith(OURS)
        form = form or _FORMS.get(frame.f_code) if ours else None
    return f": write fastcog.{form}" if form and not isinstance(error, ValueError) else ""
