"""The software that a result came from."""

from functools import cache
from platform import python_version

__version__ = "0.3.0"


@cache
def versions() -> dict[str, str]:
    import numba
    import numpy

    found = {"fastcog": __version__, "numba": numba.__version__, "numpy": numpy.__version__}
    return found | {"python": python_version()}
