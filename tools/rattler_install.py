"""Makes a prefix hold these conda-forge packages: rattler_install.py PREFIX PACKAGE..."""

import asyncio
import os
import sys
from pathlib import Path

import rattler


async def install(prefix: Path, packages: list[str]) -> None:
    # The strict syntax lacks conda's NAME=VERSION=BUILD.
    specs = [rattler.MatchSpec(package, strict=False) for package in packages]
    # An update keeps the versions that still fit, since pip's packages and earlier builds rely on them.
    installed = [rattler.PrefixRecord.from_path(record) for record in prefix.glob("conda-meta/*.json")]
    records = await rattler.solve(
        ["conda-forge"], specs, locked_packages=installed, virtual_packages=rattler.VirtualPackage.detect()
    )
    await rattler.install(records, prefix, show_progress=sys.stderr.isatty())


if __name__ == "__main__":
    asyncio.run(install(Path(sys.argv[1]), sys.argv[2:]))
    # rattler's threads may still call into Python, which crashes an interpreter that is shutting down.
    os._exit(0)
