"""Install conda-forge packages in a directory, with neither root nor conda.

python scripts/conda_install.py DIRECTORY PACKAGE...
"""

import asyncio
import os
import sys
from pathlib import Path

import rattler


async def install(directory: Path, packages: list[str]) -> None:
    machine = rattler.VirtualPackage.detect()
    records = await rattler.solve(["conda-forge"], packages, virtual_packages=machine)
    await rattler.install(records, directory, show_progress=False)


if __name__ == "__main__":
    asyncio.run(install(Path(sys.argv[1]).resolve(), sys.argv[2:]))
    # rattler's threads cannot be stopped, and one that is still inside Python while the interpreter
    # shuts down aborts the process. Every file is written by now, so skip the shutdown.
    os._exit(0)
