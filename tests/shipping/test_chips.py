"""Exported C under the compilers for chips, their emulators, and UBSan."""

import re
import subprocess
from pathlib import Path

import numpy as np
import pytest

import chips
import fastcog
from exported import SHAPES, STRICT, along_borders, needs, written
from fastcog.shipping import emulation
from fastcog.shipping.precisions import TYPES
from sweep_kit import TESTS
from written_laws import linear, plant

WARNINGS = [*STRICT.split()[1:-1], "-Wdouble-promotion"]
ARM, AVR = "arm-none-eabi-gcc", "avr-gcc"
COMPILERS = {
    "uno": f"{AVR} -mmcu=atmega328p -std=c99",
    "uno as c++": f"{AVR} -mmcu=atmega328p -x c++ -std=gnu++11",
    "m0": f"{ARM} -mthumb {chips.CORES['M0']} -std=c99",
    "m4f": f"{ARM} -mthumb {chips.CORES['M4F']}",
    "c++": "g++ -x c++ -std=c++17",
}
VARIED = "pair", "lattice", "circle", "boxes", "tree", "controls", "laws", "one law"


@pytest.fixture(autouse=True)
def _in_a_new_folder(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="module")
def sources(tmp_path_factory):
    """Each precision's files, with a learned pole's among them."""
    folder, pole = tmp_path_factory.mktemp("sources"), fastcog.get_task("pole")
    learned = fastcog.Policy.load(TESTS / "samples" / "0.2.0" / "pole.json")
    shapes = [(learned, pole), *(SHAPES[name] for name in (*VARIED, "plane", "a constant law"))]
    paths = {p: [folder / f"{p}{index}.c" for index in range(len(shapes))] for p in TYPES}
    for precision in TYPES:
        for shape, path in zip(shapes, paths[precision], strict=True):
            written(*shape, precision, path)
    return paths


@pytest.mark.parametrize("precision", TYPES)
@pytest.mark.parametrize(
    "line", [pytest.param(x, id=name, marks=needs(x.split()[0])) for name, x in COMPILERS.items()]
)
def test_it_builds_without_a_warning(line, precision, sources):
    words = [*line.split(), *WARNINGS, "-Os", "-DFASTCOG_SELF_TEST", "-c", *sources[precision]]
    subprocess.run(words, check=True)


@needs(ARM)
@pytest.mark.parametrize(("precision", "core"), [("float", "M4F"), ("fixed", "M0")])
@pytest.mark.parametrize("shape", VARIED)
def test_a_chip_gives_the_scored_bits_with_no_library(shape, precision, core):
    (policy, task), path = SHAPES[shape], Path("act.c")
    program, chip = written(policy, task, precision, path), chips.Chip(path, precision, core, "-O2")
    states = np.random.default_rng(2).uniform(-3, 3, (60, 2))
    states = np.concatenate([states, along_borders(policy, states, range(21, 25))])
    for x, action, control in zip(*emulation.answers(program, states), strict=True):
        found = chip(x, len(control))
        assert (found[0], found[1].tolist()) == (action, control.tolist())


@needs(ARM)
@pytest.mark.parametrize("level", ["-O2", "-Os"])
def test_the_targets_for_instructions_and_bytes(level, tmp_path):
    for case in (case for case in chips.CASES if case.size):
        instructions, size = chips.measure(case, tmp_path, level, 20)
        assert 20 < instructions <= case.instructions, case
        assert size <= case.size, case


UNO_MAIN = """
#include <avr/io.h>
#include <avr/sleep.h>
int fastcog_self_test(void);
static void put(char c) { while (!(UCSR0A & 1 << UDRE0)); UDR0 = c; }
int main(void) {
    UCSR0B = 1 << TXEN0;
    put('='); put('0' + fastcog_self_test()); put('\\n');
    sleep_mode();
}
"""


@needs(AVR, "simavr")
@pytest.mark.parametrize("precision", TYPES)
def test_an_uno_passes_the_test_vectors(precision, sources):
    """Its double has 32 bits, so there a law's inputs are not the policy's."""
    Path("main.c").write_text(UNO_MAIN)
    for path in sources[precision][: 7 if precision == "double" else None]:
        build = *COMPILERS["uno"].split(), "-Os", "-DFASTCOG_SELF_TEST", path, "main.c", "-lm"
        subprocess.run(build, check=True)
        run = ["simavr", "-m", "atmega328p", "-f", "16000000", "a.out"]
        printed = subprocess.check_output(run, stderr=subprocess.STDOUT, text=True, timeout=60)
        assert re.findall(r"=(.)", printed) == ["0"], path


ANY_INPUT = """
#include "act.c"
int main(void) {
    const int32_t ends[] = {INT32_MIN, -INT32_MAX, -65536, -1, 0, 1, 65535, 0x7fff0000, INT32_MAX};
    uint64_t seed = 1;
    int32_t x[DIMENSIONS], control[2];
    for (int trial = 0; trial < 20000; trial++) {
        for (int d = 0; d < DIMENSIONS; d++) {
            seed = seed * 6364136223846793005u + 1;
            x[d] = trial % 2 ? ends[(seed >> 40) % 9] : (int32_t)(seed >> 32) >> trial % 31;
        }
        if (CALL < 0)
            return 1;
    }
}
"""
STEEP = linear(plant(), [1e9, -1e-9], [[1e9, -1e9], [1e-9, 1e-9]])
FAR = fastcog.Prototypes(scale=[1, 1], period=[1e-9, None], prototypes=[[0, 1e9], [1, -1], [3, 0]])
HARD = {
    "steep": (STEEP, plant()),
    "far": (fastcog.Policy(task="puck", partition=FAR, action=[0, 1, 0]), SHAPES["pair"][1]),
}


def under_ubsan(program):
    call = "fastcog_control(x, control)" if len(program.control_bits) else "fastcog_act(x)"
    Path("main.c").write_text(ANY_INPUT.replace("CALL", call))
    subprocess.run(["cc", "-fsanitize=undefined", "-fno-sanitize-recover", "main.c"], check=True)
    return subprocess.run(["./a.out"], capture_output=True, text=True)


@pytest.mark.unix
@needs("cc")
@pytest.mark.parametrize("shape", [*VARIED, "pair on a circle", *HARD])
def test_fixed_point_cannot_overflow(shape):
    run = under_ubsan(written(*(SHAPES | HARD)[shape], "fixed", Path("act.c")))
    assert (run.returncode, run.stderr) == (0, "")


@pytest.mark.unix
@needs("cc")
def test_ubsan_would_catch_an_overflow():
    program = written(*SHAPES["laws"], "fixed", path := Path("act.c"))
    path.write_text(path.read_text().replace("sum + row[0]", "8 * sum + row[0]"))
    assert "signed integer overflow" in under_ubsan(program).stderr
