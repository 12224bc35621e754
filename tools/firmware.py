"""./dev firmware"""

import subprocess
from pathlib import Path

from tools.debian import install_tools
from tools.environment import ROOT
from tools.project import BUILD, INGOT, TOOLS, build, run

EXAMPLE = ROOT / "examples" / "firmware"
CORTEX_M = {
    "arm-none-eabi-gcc": ["gcc-arm-none-eabi", "libnewlib-arm-none-eabi"],
    "qemu-system-arm": ["qemu-system-arm"],
}
OTHER_TARGETS = {
    "riscv64-unknown-elf-gcc": ["gcc-riscv64-unknown-elf", "picolibc-riscv64-unknown-elf"],
    "arduino-builder": ["arduino-builder"],
    "qemu-system-riscv32": ["qemu-system-misc"],
    "aarch64-linux-gnu-g++": ["g++-aarch64-linux-gnu"],
    "qemu-aarch64": ["qemu-user"],
}


def build_example(folder: Path) -> Path:
    generator = ("-G", "Ninja", f"-DCMAKE_MAKE_PROGRAM={TOOLS / 'ninja'}", "--log-level=WARNING")
    toolchain = ("--toolchain", EXAMPLE / "cortex-m4.cmake")
    run(TOOLS / "cmake", "-S", EXAMPLE, "-B", folder, *generator, *toolchain, f"-DINGOT={INGOT}")
    run(TOOLS / "cmake", "--build", folder)
    return folder / "whistles.elf"


def run_example(image: Path) -> str:
    """What the program prints."""
    board = ["qemu-system-arm", "-M", "mps2-an386", "-nic", "none", "-display", "none", "-monitor", "none"]
    command = [*board, "-serial", "stdio", "-no-reboot", "-kernel", str(image)]
    return subprocess.run(
        command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, text=True, check=True, timeout=120
    ).stdout


def demonstrate(all_targets: bool) -> None:
    install_tools(CORTEX_M | OTHER_TARGETS if all_targets else CORTEX_M)
    build("ingot")
    image = build_example(BUILD / "firmware")
    run("arm-none-eabi-size", image)
    print(run_example(image), end="")
