"""memlift's own cost model, asked about the recorded variants with any values of its constants."""

import ctypes
import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from timings import ROOT, Described, Row

Vector = NDArray[np.float64]

# In the order of Fitted.h.
TILES, STREAMS = LISTS = ROOT / "rules/cost/Fitted.def", ROOT / "rules/cost/FittedStreams.def"
LINE = re.compile(r"^FITTED\((\w+), ([\d.e+-]+), ([\d.e+-]+),", re.MULTILINE)
# From NVIDIA's data sheets. The two cards are otherwise the same.
DRAM_GIGABYTES = {"H100": 3350, "H200": 4800}


@dataclass(frozen=True)
class Constants:
    names: list[str]
    in_use: Vector
    before: Vector
    files: list[Path]

    @staticmethod
    def read() -> "Constants":
        lines = [(*line, file) for file in LISTS for line in LINE.findall(file.read_text())]
        names, in_use, before, files = zip(*lines, strict=True)
        return Constants(list(names), np.array(in_use, dtype=float), np.array(before, dtype=float), list(files))

    def of(self, file: Path) -> NDArray[np.bool_]:
        return np.array([each == file for each in self.files])

    def write(self, values: Vector, file: Path) -> None:
        rounded = {name: f"{float(f'{value:.3g}'):g}" for name, value in zip(self.names, values, strict=True)}
        file.write_text(LINE.sub(lambda old: f"FITTED({old[1]}, {rounded[old[1]]}, {old[3]},", file.read_text()))


class Model:
    """Its methods give a line of two numbers for each row, as Bridge.cpp's `Times` and `Verdict`."""

    def __init__(self, library: Path, described: Described) -> None:
        self.library = ctypes.CDLL(str(library))
        data = described.recorded.read_bytes()
        first = self.library.loadEntries(data, ctypes.c_size_t(len(data)))
        self.entries = {row: first + described.skipped + index for index, row in enumerate(described.rows)}

    def questions(self, rows: list[Row], compiled: bool) -> Vector:
        """With `compiled`, the model gets ptxas's figures, as it does in `fix`."""
        lines = np.array(
            [
                (
                    *(self.entries[row], DRAM_GIGABYTES[row.card]),
                    *(row.plain_registers, row.plain_shared_bytes, row.plain_local_bytes, row.plain_loop_loads),
                    *(row.registers, row.shared_bytes, row.local_bytes, row.loop_loads),
                )
                for row in rows
            ],
            dtype=float,
        )
        lines[:, 2:] *= compiled
        return lines

    def call(self, function: str, constants: Vector, questions: Vector) -> Vector:
        answers = np.empty((len(questions), 2))
        self.library[function](constants.ctypes, ctypes.c_size_t(len(questions)), questions.ctypes, answers.ctypes)
        return answers

    def times(self, constants: Vector, questions: Vector) -> Vector:
        return self.call("timeEntries", constants, questions)

    def verdicts(self, constants: Vector, questions: Vector) -> Vector:
        return self.call("judgeEntries", constants, questions)
