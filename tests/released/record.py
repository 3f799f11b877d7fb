"""Store what the importable klbandits does: python tests/released/record.py COMMIT.

Run it once, with a build of that release. A folder that exists is never written again: it stands
for what users hold. Objects and commands that an earlier release has recorded are left out.
"""

import json
import pickle
import subprocess
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))
import observations
import stores
from support.servers import RedisServer
from support.tools import compile_cpp


def write_lines(path, entries):
    """A JSON object with an entry on each line."""
    lines = ",\n".join(f"{json.dumps(key)}: {json.dumps(value)}" for key, value in entries.items())
    path.write_text(f"{{\n{lines}\n}}\n")


def new_in(file, names):
    """Those of the names that no earlier release has in its `file`."""
    earlier = observations.RELEASES[: observations.RELEASES.index(sys.argv[1])]
    known = {n for old in earlier for n in json.loads((folder.parent / old / file).read_text())}
    return [name for name in names if name not in known]


folder = observations.HERE / sys.argv[1]
(folder / "pickles").mkdir(parents=True)

signatures = {path: observations.signature_of(thing) for path, thing in observations.public_names()}
write_lines(folder / "names.json", {path: s and str(s) for path, s in signatures.items()})

seen, texts = {}, {}
for name in new_in("objects.json", observations.OBJECTS):
    thing = observations.OBJECTS[name][0]()
    (folder / "pickles" / f"{name}.pickle").write_bytes(pickle.dumps(thing, protocol=4))
    if name in observations.ARCHIVES:
        thing.save(folder / f"{name}.npz")
    if hasattr(thing, "to_json"):
        texts[name] = thing.to_json()
    seen[name] = observations.observe(name, thing)
write_lines(folder / "objects.json", seen)
write_lines(folder / "policies.json", texts)

lines = new_in("commands.json", observations.COMMANDS)
write_lines(folder / "commands.json", {line: observations.json_of(line) for line in lines})
commands = sorted({command.split()[0] for command in observations.COMMANDS})
write_lines(folder / "flags.json", {name: observations.flags_of(name) for name in commands})

with tempfile.TemporaryDirectory() as scratch:
    server = RedisServer(scratch)
    try:
        write_lines(folder / "stores.json", stores.record(server, folder / "directory"))
    finally:
        server.kill()
    program = compile_cpp(observations.HERE / "program.cpp", Path(scratch) / "program")
    (folder / "program.txt").write_bytes(subprocess.check_output(program))
