"""The checkout's folders, and the build steps that the commands of ./dev share."""

import os
import subprocess
from pathlib import Path

from tools.environment import ROOT, install_libraries, install_python_packages

ENVIRONMENT = ROOT / ".env"
TOOLS = ENVIRONMENT / "bin"
BUILD = ROOT / "build"
INGOT = BUILD / "bin" / "ingot"
JOBS = int(os.environ.get("CMAKE_BUILD_PARALLEL_LEVEL") or os.cpu_count() or 1)


def run(*command: str | Path) -> None:
    subprocess.run(command, cwd=ROOT, check=True)


def install_python_tools(requirements: Path = ROOT / "requirements.txt") -> None:
    install_libraries(ENVIRONMENT)
    install_python_packages(requirements, ENVIRONMENT)


def conformance_python() -> Path:
    """A Python with the newest onnx, and otherwise the environment's packages."""
    install_python_tools()
    prefix = ENVIRONMENT / "conformance"
    if not prefix.exists():
        run(TOOLS / "python", "-m", "venv", "--system-site-packages", "--without-pip", prefix)
    install_python_packages(ROOT / "tools" / "conformance" / "requirements.txt", prefix)
    return prefix / "bin" / "python"


def configure() -> None:
    install_libraries(ENVIRONMENT)
    if (BUILD / "build.ninja").exists():
        return
    run(TOOLS / "cmake", "--preset", "dev", "--log-level=WARNING")


def build(*targets: str) -> None:
    configure()
    run(TOOLS / "cmake", "--build", BUILD, "--parallel", str(JOBS), "--target", *targets)
