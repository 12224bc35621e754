"""Installs the pinned libraries of environment.yml. Needs only Python's standard library, so that it can run first."""

import argparse
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
# It installs conda packages, and comes from PyPI, so a machine needs no conda.
INSTALLER = "py-rattler==0.30.*"


@contextmanager
def if_changed(listing: Path, prefix: Path) -> Iterator[bool]:
    """Tells whether `listing` differs from when it was last installed, and records it once the block succeeds."""
    record = prefix / "installed" / "_".join(listing.relative_to(ROOT).parts)
    changed = not record.exists() or record.read_bytes() != listing.read_bytes()
    yield changed
    if changed:
        record.parent.mkdir(exist_ok=True)
        shutil.copyfile(listing, record)


def pinned_packages(listing: Path) -> list[str]:
    _, _, dependencies = listing.read_text().partition("\ndependencies:\n")
    return [line.strip().removeprefix("- ") for line in dependencies.splitlines() if line.strip().startswith("- ")]


def install_libraries(prefix: Path, listing: Path = ROOT / "environment.yml") -> None:
    with if_changed(listing, prefix) as changed:
        if not changed:
            return
        print(f"Installing {listing.relative_to(ROOT)} into {prefix}", file=sys.stderr, flush=True)
        with tempfile.TemporaryDirectory() as scratch:
            subprocess.run([sys.executable, "-m", "venv", scratch], check=True)
            python = Path(scratch, "bin", "python")
            subprocess.run([python, "-m", "pip", "install", "--quiet", INSTALLER], check=True)
            script = ROOT / "tools" / "rattler_install.py"
            subprocess.run([python, script, prefix.resolve(), *pinned_packages(listing)], check=True)


def install_python_packages(requirements: Path, prefix: Path) -> None:
    with if_changed(requirements, prefix) as changed:
        if changed:
            print(f"Installing {requirements.relative_to(ROOT)} into {prefix}", file=sys.stderr, flush=True)
            pip = [str(prefix / "bin" / "python"), "-m", "pip", "install", "--quiet", "--root-user-action=ignore"]
            subprocess.run([*pip, "--requirement", requirements], check=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("prefix", type=Path, help="the folder to install into")
    parser.add_argument("--listing", type=Path, default=ROOT / "environment.yml", help="another file of that form")
    options = parser.parse_args()
    install_libraries(options.prefix, options.listing.resolve())
