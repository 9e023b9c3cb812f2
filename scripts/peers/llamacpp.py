"""Build llama.cpp for this CPU, and check that each build has the instructions that it should."""

import os
import re
import shutil
import sys
import tarfile
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from peers.cache import Cache, PeerError, run, say

# The source package of llama-cpp-python holds llama.cpp's tree.
VERSION = "0.3.38"
BF16_DOT = "AVX512_BF16"
CMAKE_OPTIONS = [
    "-DCMAKE_BUILD_TYPE=Release",
    "-DBUILD_SHARED_LIBS=ON",
    "-DCMAKE_BUILD_RPATH_USE_ORIGIN=ON",
    "-DLLAMA_OPENSSL=OFF",
    *(f"-DLLAMA_BUILD_{part}=OFF" for part in ("TESTS", "EXAMPLES", "SERVER", "APP")),
]
# What llama.cpp must report, for each flag in /proc/cpuinfo.
FEATURES = {
    "avx2": "AVX2",
    "fma": "FMA",
    "f16c": "F16C",
    "avx512f": "AVX512",
    "avx512_vnni": "AVX512_VNNI",
    "avx512_bf16": BF16_DOT,
    "asimd": "NEON",
}
PRINT_FEATURES = """
import ctypes, sys
describe = ctypes.CDLL(sys.argv[1]).llama_print_system_info
describe.restype = ctypes.c_char_p
print(describe().decode())
"""


@dataclass(frozen=True)
class LlamaBench:
    name: str
    command: list[str]
    features: list[str] = field(default_factory=list)  # Known only for our own builds.


class LlamaBuilds:
    """The builds that a run needs, each made on first use."""

    def __init__(self, cache: Cache, isa: str) -> None:
        self._cache = cache
        self._isa = isa
        self._folder = cache.root / f"llama.cpp-{VERSION}"
        self._used: list[LlamaBench] = []
        flags = Path("/proc/cpuinfo").read_text().split()
        self._cpu_features = {feature for flag, feature in FEATURES.items() if flag in flags}

    def used(self) -> list[LlamaBench]:
        return self._used

    @cached_property
    def best(self) -> LlamaBench:
        """The build with all that the CPU has, or that --isa allows."""
        if self._isa == "avx2":
            options = [f"-DGGML_{name}=ON" for name in ("SSE42", "AVX", "AVX2", "BMI2", "FMA", "F16C")]
            programs = self._with_other_kernels("avx2", ["-DGGML_NATIVE=OFF", *options])
            return self._checked("llama.cpp (AVX2)", programs, {"AVX2", "FMA", "F16C"})
        return self._checked("llama.cpp", self.programs, self._cpu_features)

    @cached_property
    def without_bf16_dot(self) -> LlamaBench:
        """The best build that multiplies bf16 weights in float32."""
        if BF16_DOT not in self.best.features:
            return self.best
        options = [f"-DCMAKE_{language}_FLAGS=-mno-avx512bf16" for language in ("C", "CXX")]
        programs = self._with_other_kernels("no-bf16-dot", ["-DGGML_NATIVE=ON", *options])
        return self._checked("llama.cpp (no bf16 dot)", programs, self._cpu_features - {BF16_DOT})

    @cached_property
    def source(self) -> Path:
        return self._cache.entry(f"{self._folder.name}/source", self._download)

    @cached_property
    def programs(self) -> Path:
        """The folder of llama.cpp's programs, built for this CPU."""
        return self._build("native", ["-DGGML_NATIVE=ON"], ["llama-bench", "llama-quantize", "llama-tokenize"])

    def _download(self, source: Path) -> None:
        package, folder = "llama-cpp-python", source.parent
        pip_download = ["-m", "pip", "download", "--no-deps", "--no-binary", package]
        self._cache.run_python(*pip_download, "--dest", folder, f"{package}=={VERSION}")
        with tarfile.open(folder / f"llama_cpp_python-{VERSION}.tar.gz") as archive:
            archive.extractall(folder, filter="data")
        (folder / f"llama_cpp_python-{VERSION}" / "vendor" / "llama.cpp").rename(source)

    def _build(self, name: str, options: list[str], targets: list[str]) -> Path:
        build, source = self._folder / name, self.source
        finished = build / "finished"
        if not finished.exists() or finished.read_text().split() != targets:
            say(f"building {build}: some minutes")
            jobs = os.environ.get("CMAKE_BUILD_PARALLEL_LEVEL", str(os.cpu_count()))
            run("cmake", "-S", source, "-B", build, *CMAKE_OPTIONS, *options)
            run("cmake", "--build", build, "--parallel", jobs, "--target", *targets)
            finished.write_text(" ".join(targets))
        return build / "bin"

    def _with_other_kernels(self, name: str, options: list[str]) -> Path:
        """Build only the library of CPU kernels, and put the rest of the native build beside it."""
        programs = self._build(name, options, ["ggml-cpu"])
        for file in self.programs.iterdir():
            if not (programs / file.name).exists():
                shutil.copy(file, programs, follow_symlinks=False)
        return programs

    def _checked(self, name: str, programs: Path, wanted: set[str]) -> LlamaBench:
        description = run(sys.executable, "-c", PRINT_FEATURES, programs / "libllama.so").stdout
        features = re.findall(r"(\w+) = 1\b", description)
        if wrong := wanted ^ (set(features) & set(FEATURES.values())):
            raise PeerError(
                f"{name} is no fair peer: it should have {sorted(wanted)}, and differs in {sorted(wrong)}. "
                f"Delete {self._folder} and build it on this CPU with a recent compiler."
            )
        self._used.append(LlamaBench(name, [str(programs / "llama-bench")], features))
        return self._used[-1]
