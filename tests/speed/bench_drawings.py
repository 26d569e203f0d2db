"""`import`, on grids of rooms drawn as the faces of their walls."""

import tempfile
from itertools import product
from pathlib import Path

import ezdxf
import numpy as np

import radiosim
from radiosim.traces import write_table
from tests.speed.measure import Row, best_s, process


def faces(rooms_across):
    """Four lines a room, (n, 4), each room with a doorway."""
    one = [(0.1, 0.1, 3.9, 0.1), (3.9, 0.1, 3.9, 4.9), (3.9, 4.9, 0.1, 4.9), (0.1, 4.9, 0.1, 1.1)]
    shifts = [(4 * i, 5 * j) * 2 for i, j in product(range(rooms_across), repeat=2)]
    return (np.array(shifts)[:, None] + one).reshape(-1, 4)


def run():
    with tempfile.TemporaryDirectory() as folder:
        for ends in map(faces, (4, 25, 79)):
            table, drawing = Path(folder, "lines.csv"), Path(folder, "lines.dxf")
            write_table(table, dict(zip(("x1", "y1", "x2", "y2"), ends.T, strict=True)))
            document = ezdxf.new()
            for line in ends.tolist():
                document.modelspace().add_line(line[:2], line[2:])
            document.saveas(drawing)
            size = f"{len(ends):,} lines"
            for source in (table, drawing):
                command = "-m", "radiosim", "import", source, "-o", Path(folder, "plan.yaml")
                seconds, peak = process(*command)
                yield Row(f"`import` of a {source.suffix} file, {size}", seconds, peak_mb=peak)
            seconds = best_s(lambda table=table: radiosim.import_drawing(table), repeats=2)
            yield Row(f"`import_drawing`, {size}", seconds)
