"""./dev wheel"""

import json
import os
import subprocess
import tempfile
from pathlib import Path

from tools import windows
from tools.environment import ROOT
from tools.project import BUILD, TOOLS, build, install_python_tools, run


def pack(build_folder: Path, scratch: Path) -> Path:
    """A wheel of a translator that is built already, with this machine's tag."""
    settings = ("-Ccmake.source-dir=cmake/prebuilt", f"-Ccmake.define.INGOT_BUILD={build_folder}")
    command = [str(TOOLS / "python"), "-m", "pip", "wheel", "--quiet", "--no-deps", "-w", str(scratch), *settings]
    subprocess.run([*command, ROOT], env={**os.environ, "PATH": f"{TOOLS}:{os.environ['PATH']}"}, check=True)
    return next(scratch.glob("*.whl"))


def manylinux_tag(wheel: Path) -> str:
    """The oldest that auditwheel finds the wheel fit for."""
    report = subprocess.check_output([TOOLS / "python", "-m", "auditwheel", "show", "--json", wheel])
    tag: str = json.loads(report)["overall_tag"]
    if not tag.startswith("manylinux"):
        raise SystemExit(f"dev: auditwheel finds {wheel.name} fit only for {tag}")
    return tag


def make_wheel(folder: Path, for_windows: bool) -> Path:
    install_python_tools()
    if for_windows:
        windows.build_translator()
    else:
        build("ingot")
    with tempfile.TemporaryDirectory() as scratch:
        wheel = pack(windows.FOLDER if for_windows else BUILD, Path(scratch))
        tag = "win_amd64" if for_windows else manylinux_tag(wheel)
        run(TOOLS / "python", "-m", "wheel", "tags", "--remove", "--platform-tag", tag, wheel)
        [tagged] = Path(scratch).glob("*.whl")
        folder.mkdir(parents=True, exist_ok=True)
        (folder / tagged.name).write_bytes(tagged.read_bytes())
    return folder / tagged.name
