"""Time and peak memory of reading a labelled table, by format and size.

python benchmarks/reading.py [--rows 10000 100000 1000000]
"""

import argparse
import random
import subprocess
import sys
import tempfile
from pathlib import Path

from hf_lld.io.table_writing import write_table

# A fresh process for each file, so that its memory is its own. What the imports take is left out.
READ = """
import sys, time, pyarrow.parquet
from hf_lld.labels.reading import read_rows
def peak():
    return next(int(line.split()[1]) for line in open("/proc/self/status") if line.startswith("VmHWM")) / 1024
before, start = peak(), time.process_time()
read_rows(sys.argv[1])
print(f"{time.process_time() - start:.2f} s, {peak() - before:.0f} MB")
"""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, nargs="+", default=[10_000, 100_000, 1_000_000])
    generator = random.Random(0)
    words = [f"word{number}," if number % 20 == 0 else f"word{number}" for number in range(1000)]
    for rows in parser.parse_args().rows:
        columns = {
            "text": [" ".join(generator.choices(words, k=12)) for _ in range(rows)],
            "label": generator.choices(["billing", "delivery", "account"], k=rows),
        }
        for suffix in ("csv", "jsonl", "parquet"):
            with tempfile.TemporaryDirectory() as folder:
                path = Path(folder) / f"rows.{suffix}"
                write_table(path, columns)
                figures = subprocess.check_output([sys.executable, "-c", READ, path], text=True)
            print(f"{rows:>9,} rows, {suffix:<7}: {figures}", end="", flush=True)


if __name__ == "__main__":
    main()
