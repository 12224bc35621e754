"""./dev platforms: the compilers and emulators for other systems than this one, and how `ingot verify` uses them."""

import os
import shlex
from dataclasses import dataclass
from pathlib import Path

from tools.debian import install_tools
from tools.environment import ROOT, install_libraries
from tools.project import BUILD, ENVIRONMENT

MINGW = "x86_64-w64-mingw32-g++-posix"
DEBIAN_TOOLS = {
    MINGW: ["g++-mingw-w64-x86-64-posix"],
    "wine": ["wine", "wine64"],
    "arm-linux-gnueabihf-g++": ["g++-arm-linux-gnueabihf"],
    "qemu-arm": ["qemu-user"],
    "chromium": ["chromium"],
}
WEB = ENVIRONMENT / "web"
NEWER_MINGW = ENVIRONMENT / "mingw"
WINE = ("env", f"WINEPREFIX={BUILD / 'wine'}", "WINEDEBUG=-all", "wine")


@dataclass(frozen=True)
class Platform:
    compiler: str
    flags: str
    emulator: str

    def options(self, more_flags: str = "") -> list[str]:
        return ["--cxx", self.compiler, "--cxxflags", f"{self.flags} {more_flags}", "--emulator", self.emulator]


def web_tools() -> Path:
    """The folder of Emscripten, node and LLVM."""
    install_libraries(WEB, ROOT / "tools" / "web-environment.yml")
    return WEB / "bin"


def web_environment() -> dict[str, str]:
    return {**os.environ, "PATH": f"{web_tools()}{os.pathsep}{os.environ['PATH']}"}


def webassembly(simd: str = "-msimd128") -> Platform:
    """The program reads and writes files, and its tensors are on the heap."""
    memory = "-sALLOW_MEMORY_GROWTH -sMAXIMUM_MEMORY=4GB -sSTACK_SIZE=262144"
    compiler = shlex.join(["env", f"PATH={web_tools()}:/usr/bin:/bin", "em++"])
    return Platform(compiler, f"-O2 {simd} -sNODERAWFS {memory}", shlex.quote(str(web_tools() / "node")))


def wasi_sdk() -> Path:
    """A folder that works as wasi-sdk's does, from Debian's builds of the same clang and wasi-libc."""
    install_tools({"wasm-ld-19": ["clang-19", "lld-19", "libclang-rt-19-dev-wasm32", "wasi-libc"]})
    compiler = BUILD / "wasi-sdk" / "bin" / "clang++"
    compiler.parent.mkdir(parents=True, exist_ok=True)
    compiler.write_text('#!/bin/sh\nexec /usr/bin/clang++-19 --target=wasm32-wasi "$@"\n')
    compiler.chmod(0o755)
    return BUILD / "wasi-sdk"


def newer_mingw() -> str:
    install_libraries(NEWER_MINGW, ROOT / "tools" / "mingw-environment.yml")
    return str(NEWER_MINGW / "bin" / "x86_64-w64-mingw32-g++")


def windows(compiler: str = MINGW) -> Platform:
    return Platform(compiler, "-O2 -static", shlex.join(WINE))


def armv7(unit: str = "neon", processor: str = "cortex-a9") -> Platform:
    return Platform("arm-linux-gnueabihf-g++", f"-O2 -mfpu={unit} -static -Wno-psabi", f"qemu-arm -cpu {processor}")


def install() -> None:
    install_tools(DEBIAN_TOOLS)
    web_tools()
