"""From a graph to the LLVM source of a function, for the processor and for a GPU.

The function is `i1 NAME(ptr inputs, ptr rng, ptr results)`, where each number takes 8 bytes. It
gives whether it has failed. If so, the stream is as it was, and the word after the results holds
the index in `graph.nodes` of the first check or loop that failed.
"""

import re
from functools import cache
from hashlib import sha256
from struct import pack
from types import FunctionType

from llvmlite.binding import add_symbol
from numpy import frombuffer, uint8

from ..core import trig
from ..graph import nodes
from ..graph.nodes import Graph, Loop, Node, leaves
from ..graph.operations import OPERATIONS
from ..graph.tracing import trace
from .branches import Condition, conditions_of, grouped

EMBEDDED = 2**20  # bytes. A larger table is read where it lies in this process
TABLE = "fastcog_table_"
_TYPES = {"bool": "i1", "int64": "i64", "float32": "float", "float64": "double"}
_PAIR = "{double, double}"
_CONVERSIONS = {
    ("bool", "int64"): "zext",
    ("float32", "float64"): "fpext",
    ("float64", "float32"): "fptrunc",
}
# xoshiro256++, as in `core.rng`. The stream moves on only if the draw is reached.
_NEXT_WORD = """define internal i64 @next_word(ptr %stream, i1 %reached) alwaysinline {
  %p1 = getelementptr i64, ptr %stream, i64 1
  %p2 = getelementptr i64, ptr %stream, i64 2
  %p3 = getelementptr i64, ptr %stream, i64 3
  %s0 = load i64, ptr %stream
  %s1 = load i64, ptr %p1
  %s2 = load i64, ptr %p2
  %s3 = load i64, ptr %p3
  %sum = add i64 %s0, %s3
  %turned = call i64 @llvm.fshl(i64 %sum, i64 %sum, i64 23)
  %word = add i64 %turned, %s0
  br i1 %reached, label %move, label %done
move:
  %t2 = xor i64 %s2, %s0
  %t3 = xor i64 %s3, %s1
  %n0 = xor i64 %s0, %t3
  %n1 = xor i64 %s1, %t2
  %shifted = shl i64 %s1, 17
  %n2 = xor i64 %t2, %shifted
  %n3 = call i64 @llvm.fshl(i64 %t3, i64 %t3, i64 45)
  store i64 %n0, ptr %stream
  store i64 %n1, ptr %p1
  store i64 %n2, ptr %p2
  store i64 %n3, ptr %p3
  br label %done
done:
  ret i64 %word
}"""

_tables: dict[str, bytes] = {}  # the large ones, which compiled code reads by their addresses


def render(graph: Graph, name: str, attributes: str = "", narrow: bool = False) -> str:
    """With `narrow`, it also fails where the angle of a sine or cosine would need reducing."""
    module: dict[str, str] = {"next_word": _NEXT_WORD}
    function = _Function(graph, module, narrow)
    module[name] = function.whole(name, attributes)
    source = "\n".join(module.values())
    for kind, callee, args in set(re.findall(r"call (\w+) @(?!llvm)(\w+)\((.*)\)", source)):
        kinds = ", ".join(arg.split()[0] for arg in args.split(", "))
        module.setdefault(callee, f"declare {kind} @{callee}({kinds})")
    return "\n".join(module[key] for key in sorted(module))


def share_tables(graph: Graph) -> None:
    """Tell LLVM where the large tables lie. Code from the cache needs this too."""
    for table in {node.value for node in graph.nodes if node.op == "lookup"}:
        if len(table) > EMBEDDED and (name := _table_name(table)) not in _tables:
            _tables[name] = table
            add_symbol(name, frombuffer(table, uint8).ctypes.data)


def _table_name(table: bytes) -> str:
    return TABLE + sha256(table).hexdigest()[:24]


@cache
def _sincos(narrow: bool) -> str:
    # The tracer would make one node of `trig.sincos` itself, so it is given a copy.
    whole = FunctionType(trig.sincos.__code__, vars(trig))
    function = _Function(trace(trig.near_zero if narrow else whole, float), {})
    function.values[function.graph.inputs[0]] = "%angle"
    function.block(function.graph.body)
    sine, cosine = map(function.typed, function.graph.results)
    half = function.add(f"insertvalue {_PAIR} poison, {sine}, 0")
    function.lines.append(f"ret {_PAIR} {function.add(f'insertvalue {_PAIR} {half}, {cosine}, 1')}")
    head = f"define internal {_PAIR} @sincos_pair(double %angle) alwaysinline {{"
    return "\n".join([head, *function.lines, "}"])


class _Function:
    def __init__(self, graph: Graph, module: dict[str, str], narrow: bool = False) -> None:
        self.graph, self.module, self.narrow = graph, module, narrow
        self.number = {node: index for index, node in enumerate(graph.nodes)}
        self.conditions = conditions_of(graph)
        self.lines, self.label = ["entry:"], "entry"
        self.values = {node: _literal(node) for node in graph.nodes if node.op == "constant"}

    def whole(self, name: str, attributes: str) -> str:
        """What changes is kept on the stack, and LLVM moves it into registers."""
        carried = [node for node in self.graph.nodes if node.op == "carried"]
        self.lines += [f"%carried{self.number[x]} = alloca {_type(x)}" for x in carried]
        self.lines += [
            "%stream = alloca [4 x i64]",
            "%failed = alloca i1",
            "store i1 0, ptr %failed",
        ]
        for count in ("%first", "%turns"):
            self.lines += [f"{count} = alloca i64", f"store i64 0, ptr {count}"]
        for node in self.graph.inputs:
            self.values[node] = self.add(f"load {_type(node)}, {self.word('%inputs', node.value)}")
        draws = any(node.op == "draw" for node in self.graph.nodes)
        words = [self.add(f"load i64, {self.word('%rng', i)}") for i in range(4 * draws)]
        for index, word in enumerate(words):
            self.lines.append(f"store i64 {word}, {self.word('%stream', index)}")

        self.block(self.graph.body)

        failed = self.add("load i1, ptr %failed")
        for index, old in enumerate(words):
            new = self.add(f"load i64, {self.word('%stream', index)}")
            word = self.add(f"select i1 {failed}, i64 {old}, i64 {new}")
            self.lines.append(f"store i64 {word}, {self.word('%rng', index)}")
        results = [
            *map(self.typed, leaves(self.graph.results)),
            "i64 " + self.add("load i64, ptr %first"),
        ]
        for index, result in enumerate(results):
            if result.startswith("i1 "):
                result = "i64 " + self.add(f"zext {result} to i64")
            self.lines.append(f"store {result}, {self.word('%results', index)}")
        head = f"define i1 @{name}(ptr %inputs, ptr %rng, ptr %results) nounwind {attributes} {{"
        return "\n".join([head, *self.lines, f"ret i1 {failed}", "}"])

    def add(self, instruction: str) -> str:
        self.lines.append(f"%v{len(self.lines)} = {instruction}")
        return f"%v{len(self.lines) - 1}"

    def typed(self, node: Node) -> str:
        return f"{_type(node)} {self.values[node]}"

    def word(self, array: str, index: int) -> str:
        return "ptr " + self.add(f"getelementptr inbounds i64, ptr {array}, i64 {index}")

    def begin(self, label: str) -> None:
        self.lines.append(f"{label}:")
        self.label = label

    def block(self, body: tuple[Node, ...], assumed: frozenset = frozenset()) -> None:
        for condition, group in grouped(body, self.conditions, assumed):
            if condition:
                self.branch(condition, group, assumed)
            else:
                self.values[group[0]] = self.node(group[0])

    def branch(self, condition: Condition, group: tuple[Node, ...], assumed: frozenset) -> None:
        """Where the group is skipped its values are 0, and are never selected."""
        before, inside, after = self.label, f"if{len(self.lines)}", f"end{len(self.lines)}"
        yes, no = (inside, after) if condition.holds else (after, inside)
        self.lines.append(f"br {self.typed(condition.node)}, label %{yes}, label %{no}")
        self.begin(inside)
        self.block(group, assumed | {condition})
        self.lines.append(f"br label %{after}")
        last = self.label
        self.begin(after)
        for node in filter(lambda node: node.type, group):
            ways = f"[{self.values[node]}, %{last}], [zeroinitializer, %{before}]"
            self.values[node] = self.add(f"phi {_type(node)} {ways}")

    def node(self, node: Node) -> str:
        args = [self.values[x] for x in node.args]
        match node.op:
            case "check":
                return self.fail(self.add(f"and i1 {args[0]}, {args[1]}"), node)
            case "loop":
                return self.loop(node, node.value)
            case "draw":
                word = self.add(f"call i64 @next_word(ptr %stream, i1 {args[0]})")
                if node.type == "int64":
                    return self.add(f"lshr i64 {word}, 2")
                top = self.add(f"sitofp i64 {self.add(f'lshr i64 {word}, 11')} to double")
                return self.add(f"fmul double {top}, {_double(2.0**-53)}")
            case "lookup":
                return self.lookup(node, args[0])
            case "convert":
                return self.convert(node.args[0], node)
            case "part":
                return self.add(f"extractvalue {_PAIR} {args[0]}, {node.value}")
            case "sincos":
                self.module["sincos_pair"] = _sincos(self.narrow)
                if self.narrow:
                    size = self.add(f"call double @llvm.fabs(double {args[0]})")
                    self.fail(self.add(f"fcmp ugt double {size}, {_double(trig.NARROW)}"), node)
                return self.add(f"call {_PAIR} @sincos_pair(double {args[0]})")
        operation, last = OPERATIONS[node.op], node.args[-1]
        code = operation.floats if last.type.startswith("float") else operation.integers
        fields = {
            "t": _type(last),
            "r": f"%t{len(self.lines)}",
            "f": "f" * (last.type == "float32"),
        }
        *first, result = code.format(*args, **fields).split("; ")
        self.lines += first
        return self.add(result)

    def fail(self, condition: str, node: Node) -> str:
        """Gives whether anything has failed so far."""
        before, first = self.add("load i1, ptr %failed"), self.add("load i64, ptr %first")
        first = self.add(f"select i1 {before}, i64 {first}, i64 {self.number[node]}")
        failed = self.add(f"or i1 {before}, {condition}")
        self.lines += [f"store i1 {failed}, ptr %failed", f"store i64 {first}, ptr %first"]
        return failed

    def loop(self, node: Node, loop: Loop) -> str:
        places = [f"ptr %carried{self.number[x]}" for x in loop.carried]
        head, after = f"loop{len(self.lines)}", f"end{len(self.lines)}"
        self.lines += map("store {}, {}".format, map(self.typed, node.args), places)
        self.lines.append(f"br label %{head}")
        self.begin(head)
        for carried, place in zip(loop.carried, places, strict=True):
            self.values[carried] = self.add(f"load {_type(carried)}, {place}")
        self.block(loop.body)
        self.lines += map("store {}, {}".format, map(self.typed, loop.following), places)
        more = self.add(f"zext {self.typed(loop.again)} to i64")
        turns = self.add(f"add i64 {self.add('load i64, ptr %turns')}, {more}")
        self.lines.append(f"store i64 {turns}, ptr %turns")
        failed = self.fail(self.add(f"icmp sgt i64 {turns}, {nodes.MOST_TURNS}"), node)
        again = self.add(f"select i1 {failed}, i1 0, {self.typed(loop.again)}")
        self.lines.append(f"br i1 {again}, label %{head}, label %{after}")
        self.begin(after)
        return ""

    def lookup(self, node: Node, index: str) -> str:
        table, name = node.value, _table_name(node.value)
        kind = f"constant [{len(table)} x i8]"
        if len(table) > EMBEDDED:
            self.module[name] = f"@{name} = external {kind}, align 8"
        elif name not in self.module:
            contents = "\\" + table.hex("\\")
            self.module[name] = f'@{name} = private unnamed_addr {kind} c"{contents}", align 8'
        # The index is any number at all on a path that is not taken.
        last = len(frombuffer(table, node.type)) - 1
        index = self.add(f"call i64 @llvm.umin(i64 {index}, i64 {last})")
        address = self.add(f"getelementptr inbounds {_type(node)}, ptr @{name}, i64 {index}")
        return self.add(f"load {_type(node)}, ptr {address}")

    def convert(self, given: Node, node: Node) -> str:
        usual = {"bool": "uitofp", "int64": "sitofp"}.get(given.type, "fptosi")
        instruction = _CONVERSIONS.get((given.type, node.type), usual)
        result = self.add(f"{instruction} {self.typed(given)} to {_type(node)}")
        # Out of range it is poison, which would spread to the check that has caught it.
        return self.add(f"freeze i64 {result}") if instruction == "fptosi" else result


def _type(node: Node) -> str:
    return _TYPES.get(node.type, _PAIR)


def _literal(node: Node) -> str:
    return _double(node.value) if node.type.startswith("float") else str(int(node.value))


def _double(number: float) -> str:
    return "0x" + pack(">d", number).hex().upper()
