"""A function's blocks and loops. Numba reads the bytecode, which differs between Pythons."""

import dis
import re
from functools import lru_cache
from graphlib import TopologicalSorter
from types import CellType, CodeType, FunctionType
from typing import Any, NamedTuple

from numba.core import analysis, ir
from numba.core.compiler import run_frontend
from numba.core.unsafe import eh

from .recorder import Unsupported

END, RESULT = -1, "$result"  # the block that follows a return, and the variable that it gives


class Name(NamedTuple):
    """Stands for a global in the blocks, so that they outlast a change to its value."""

    name: str


class Flow:
    """Blocks of Numba's intermediate form, by label, and how they are connected."""

    def __init__(self, blocks: dict[int, Any], code: CodeType) -> None:
        graph = analysis.compute_cfg_from_blocks(blocks)
        bodies = {head: loop.body for head, loop in graph.loops().items()}
        before = {  # Numba's own order may put a block ahead of one that leads to it
            label: sorted(x for x, _ in graph.predecessors(label) if x not in bodies.get(label, ()))
            for label in sorted(graph.nodes())
        }
        self.blocks, self.order = blocks, list(TopologicalSorter(before).static_order())
        self.loops = {head: [x for x in self.order if x in body] for head, body in bodies.items()}
        self.heads = {self._advancing(head): head for head in self.loops}
        """The head of each `for` loop, by the block that takes its next item."""
        live = analysis.compute_live_map(graph, blocks, *analysis.compute_use_defs(blocks))
        live[END] = {RESULT}
        self.live = {label: names | {*code.co_cellvars} for label, names in live.items()}
        self.tried = {label for label, block in blocks.items() if _is_tried(block)}
        steps = dis.get_instructions(code)
        self.saved = {x.argval for x in steps if x.opname == "LOAD_FAST_AND_CLEAR"}
        """From Python 3.12, a comprehension saves and restores its variable, assigned or not."""

    def _advancing(self, head: int) -> int | None:
        """A long loop's head holds only an EXTENDED_ARG, and one within `try` is in pieces."""
        for label in self.loops[head]:
            found = [
                x.op for x in self.blocks[label].find_exprs() if x.op.endswith(("iter", "next"))
            ]
            if found:
                return label if found[0] == "iternext" else None
        return None


def _is_tried(block: Any) -> bool:
    """Within `try`, each instruction has a block that ends by asking whether it raised."""
    values = (x.value for x in block.find_insts(ir.Assign))
    return any(isinstance(x, ir.Global) and x.value is eh.exception_check for x in values)


@lru_cache(1024)
def flow_of(code: CodeType, filename: str) -> Flow:
    """Code objects from two files may be equal, so the file is part of the key."""
    stores = {x.argval for x in dis.get_instructions(code) if x.opname == "STORE_DEREF"}
    if not stores.isdisjoint(code.co_freevars):
        raise Unsupported("nonlocal")
    scope: dict[str, Any] = {name: Name(name) for name in code.co_names}
    cells = tuple(CellType(None) for _ in code.co_freevars)
    try:
        blocks = run_frontend(
            FunctionType(code, scope | {"__name__": ""}, None, None, cells)
        ).blocks
    except Exception as error:
        refusal = Unsupported("syntax that the compiler cannot read")
        line = re.search(r"Raised from .* \((\d+)\)", str(error))
        refusal.place = filename, int(line[1]) if line else code.co_firstlineno
        raise refusal from error
    return Flow(blocks, code)
