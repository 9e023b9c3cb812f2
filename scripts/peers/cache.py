"""The folder that keeps the peers between runs, and the commands that fill it."""

import shlex
import shutil
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

SCRIPTS = Path(__file__).resolve().parent.parent
TELEMETRY = "openvino-telemetry"
HAS_TELEMETRY = "import importlib.util as u; print(u.find_spec('openvino_telemetry') is not None)"


class PeerError(Exception):
    """A failure whose message is all that the user needs."""


def say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def run(*command: str | Path, cwd: Path | None = None) -> subprocess.CompletedProcess[str]:
    words = [str(word) for word in command]
    try:
        done = subprocess.run(
            words, cwd=cwd, stdin=subprocess.DEVNULL, capture_output=True, text=True, errors="replace"
        )
    except OSError as error:
        raise PeerError(f"cannot run {words[0]!r}: {error.strerror}") from error
    if done.returncode != 0:
        raise PeerError(f"{shlex.join(words)} exited with {done.returncode}:\n{(done.stdout + done.stderr)[-3000:]}")
    return done


class Cache:
    def __init__(self, root: Path, python: Path | None) -> None:
        self.root = root.absolute()
        self.root.mkdir(parents=True, exist_ok=True)
        self.python = python.absolute() if python else self._install_python()
        if self.run_python("-c", HAS_TELEMETRY).strip() == "True":
            raise PeerError(f"{self.python} has {TELEMETRY}, which reports each use of OpenVINO: uninstall it")

    def entry(self, name: str, write: Callable[[Path], object]) -> Path:
        """Return the file or folder of this name, written first if absent. It takes the name only once whole."""
        path = self.root / name
        if not path.exists():
            say(f"preparing {path}")
            staging = self.root / "partial"
            shutil.rmtree(staging, ignore_errors=True)
            staging.mkdir()
            write(staging / path.name)
            path.parent.mkdir(parents=True, exist_ok=True)
            (staging / path.name).rename(path)
            shutil.rmtree(staging)
        return path

    def run_python(self, *arguments: str | Path) -> str:
        return run(self.python, *arguments, cwd=SCRIPTS).stdout

    def _install_python(self) -> Path:
        venv, wanted = self.root / "venv", SCRIPTS / "requirements.txt"
        python, installed = venv / "bin" / "python", venv / wanted.name
        if not installed.exists() or installed.read_bytes() != wanted.read_bytes():
            say(f"installing {wanted.name} into {venv}: several GB; --python reuses an environment")
            run(sys.executable, "-m", "venv", venv)
            run(python, "-m", "pip", "install", "--requirement", wanted)
            run(python, "-m", "pip", "uninstall", "--yes", TELEMETRY)
            shutil.copy(wanted, installed)
        return python
