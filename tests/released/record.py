"""Store what the importable klbandits does: python tests/released/record.py COMMIT.

Run it once, with a build of that release. A folder that exists is never written again: it stands
for what users hold.
"""

import json
import pickle
import subprocess
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))
import observations
from support.tools import compile_cpp


def write_lines(path, entries):
    """A JSON object with an entry on each line."""
    lines = ",\n".join(f"{json.dumps(key)}: {json.dumps(value)}" for key, value in entries.items())
    path.write_text(f"{{\n{lines}\n}}\n")


folder = observations.HERE / sys.argv[1]
(folder / "pickles").mkdir(parents=True)

signatures = {path: observations.signature_of(thing) for path, thing in observations.public_names()}
write_lines(folder / "names.json", {path: s and str(s) for path, s in signatures.items()})

seen = {}
for name, (make, _) in observations.OBJECTS.items():
    thing = make()
    (folder / "pickles" / f"{name}.pickle").write_bytes(pickle.dumps(thing, protocol=4))
    if name in observations.ARCHIVES:
        thing.save(folder / f"{name}.npz")
    seen[name] = observations.observe(name, thing)
write_lines(folder / "objects.json", seen)

write_lines(folder / "commands.json", {c: observations.json_of(c) for c in observations.COMMANDS})
commands = sorted({command.split()[0] for command in observations.COMMANDS})
write_lines(folder / "flags.json", {name: observations.flags_of(name) for name in commands})

with tempfile.TemporaryDirectory() as scratch:
    program = compile_cpp(observations.HERE / "program.cpp", Path(scratch) / "program")
    (folder / "program.txt").write_bytes(subprocess.check_output(program))
