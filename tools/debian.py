"""Installs Debian's packages for the commands of ./dev that need other compilers or emulators."""

import os
import shutil

from tools.project import run


def install_tools(tools: dict[str, list[str]]) -> None:
    """`tools` has the packages by the program that shows that they are there."""
    packages = [package for program, needed in tools.items() if shutil.which(program) is None for package in needed]
    if not packages:
        return
    if shutil.which("apt-get") is None:
        raise SystemExit(f"dev: install what Debian calls {', '.join(packages)}")
    apt = ["apt-get"] if os.geteuid() == 0 else ["sudo", "apt-get"]
    run(*apt, "update", "--quiet")
    run(*apt, "install", "--yes", "--quiet", "--no-install-recommends", *packages)
