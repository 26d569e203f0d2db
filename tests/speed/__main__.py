"""`make bench [ONLY="radio wknn"]`: runs each bench_*.py here, and prints one Markdown table."""

import sys
from importlib import import_module
from pathlib import Path


def seconds(value):
    return f"{value:.3g} s" if value >= 0.1 else f"{value * 1000:.3g} ms"


found = sorted(
    path.stem.removeprefix("bench_") for path in Path(__file__).parent.glob("bench_*.py")
)
print("| Job | radiosim | Peak memory | Peer | Peer's time | Peer / radiosim | Note |")
print("|---" * 7 + "|")
for name in sys.argv[1:] or found:
    for row in import_module(f"tests.speed.bench_{name}").run():
        memory = f"{row.peak_mb:.0f} MB" if row.peak_mb else ""
        peer = [seconds(row.peer_s), f"{row.peer_s / row.ours_s:,.2f}"] if row.peer_s else ["", ""]
        cells = [row.job, seconds(row.ours_s), memory, row.peer, *peer, row.note]
        print("| " + " | ".join(cells) + " |", flush=True)
