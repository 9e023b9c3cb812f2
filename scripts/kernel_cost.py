"""Print what the RISC-V kernels cost at VLEN 256: instructions that QEMU executes, and cycles by llvm-mca's X60 model.

A last table has ARM's quantised tiles, by its model of the Neoverse V1.
Needs Go, qemu-user 9 or later and LLVM 22 or later on PATH. Exits with 1 if a kernel misses its target.
"""

import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
CPU = "rv64,v=true,vext_spec=v1.0,vlen=256,zfh=true,zvfh=true"
TOOLS = {"qemu-riscv64": 9, "llvm-objdump": 22, "llvm-mca": 22}
LANES = 32  # in a group of four registers
PART_DEPTH, PARTS = 32, 8  # of a long block

FEWER_INSTRUCTIONS = {("40×256 · 256×256", "BF16"): 40, ("1×2048 · 2048×64", "BF16"): 25}
MULTIPLIER_BUSY = {"rvvBF16Tile6x32": 0.85, "rvvF32Tile6x32": 0.85}
# Go's scheduler interrupts by the clock, so its instructions are left out; the runtime's copying and clearing count.
SCHEDULER = re.compile(rb"IN: (runtime\.(?!mem|duff)|internal/runtime/|gogo)")
QUANTISERS = "Blocks|Measure|Fit|Round|Transform|Widen"
MODELLED = re.compile(
    r"/kernels\.\(\*(scalar)\)\.sumFloats$|/ukernel\.(genericBF16Tile4x4)$"
    rf"|/ukernel\.(rvv(?!Transpose|Peak|IntegerPeak|{QUANTISERS}|Q\d(?!Long))\w+)\.abi0$"
)
MODELLED_ON_ARM = re.compile(r"/ukernel\.(neonQ\d(?:DotLongTile(?:[58]x8|1x32)|MatrixLongTile[16]x8))\.abi0$")


@dataclass
class Instruction:
    address: int
    text: str


@dataclass
class LoopCost:
    cycles: float
    multiplier_busy: float


def output(*command: str | Path, stdin: str = "") -> str:
    return subprocess.run(command, input=stdin, stdout=subprocess.PIPE, text=True, check=True).stdout


def check_tools() -> None:
    for tool, oldest in TOOLS.items():
        version = shutil.which(tool) and re.search(r"version (\d+)", output(tool, "--version"))
        if not version or int(version[1]) < oldest:
            sys.exit(f"{tool} {oldest} or later is not on PATH: docs/riscv.md says where to get it")


def counts_between_marks(log: Iterable[bytes]) -> Iterator[int]:
    """Add up the blocks that the main thread runs. QEMU lists a block's instructions when it first translates it."""
    sizes: dict[int, int] = {}
    start, weight, count, measuring = None, 1, 0, False
    for line in log:
        if line.startswith(b"Trace 0:"):
            if line.endswith(b" main.mark\n"):
                if measuring:
                    yield count
                count, measuring = 0, not measuring
            elif measuring:
                count += sizes[int(line.split(b"/", 2)[1], 16)]
        elif line.startswith(b"IN:"):
            start, weight = None, 0 if SCHEDULER.match(line) else 1
        elif line.startswith(b"0x"):
            if start is None:
                start = int(line.split(b":")[0], 16)
                sizes[start] = 0
            sizes[start] += weight


def report_instructions(program: Path) -> Iterator[str]:
    """Print the table of products, and yield the targets that they miss."""
    command = ["qemu-riscv64", "-cpu", CPU, "-d", "in_asm,exec,nochain", str(program)]
    env = os.environ | {"GODEBUG": "asyncpreemptoff=1"}
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, env=env) as qemu:
        assert qemu.stdout and qemu.stderr
        counts = list(counts_between_marks(qemu.stderr))
        products = [tuple(line.split("\t")) for line in qemu.stdout.read().decode().splitlines()]
    if qemu.returncode:
        sys.exit("scripts/checks/kernel_cost.go failed under QEMU")

    print("| Instructions executed | Weights | scalar | matmul_opt, generic | matmul_opt, rvv | scalar ÷ rvv |")
    print("|---|---|--:|--:|--:|--:|")
    ratios = {}
    for product, scalar, generic, rvv in zip(products, counts[::3], counts[1::3], counts[2::3], strict=True):
        ratios[product] = scalar / rvv
        print(f"| {' | '.join(product)} | {scalar:,} | {generic:,} | {rvv:,} | {scalar / rvv:.0f} |")
    for product, target in FEWER_INSTRUCTIONS.items():
        if ratios[product] < target:
            yield f"{product} does not execute {target} times fewer instructions than scalar"


def disassemble(program: Path, core: str, wanted: re.Pattern[str]) -> dict[str, list[Instruction]]:
    listing = output("llvm-objdump", "-d", "--no-show-raw-insn", f"--mcpu={core}", program)
    functions = {}
    for symbol, body in re.findall(r"^\w+ <(.+)>:\n((?:.+\n)+)", listing, re.MULTILINE):
        if match := wanted.search(symbol):
            lines = re.findall(r"(\w+):\s+([^<\n]+)", body)
            functions[match[match.lastindex or 0]] = [Instruction(int(at, 16), text.strip()) for at, text in lines]
    return functions


def working_loops(function: list[Instruction]) -> list[list[Instruction]]:
    """Find the loops that do floating-point or vector work, the shortest first."""
    loops = []
    for end in function:
        if branch := re.fullmatch(r"(?:t?b|j).*0x(\w+)", end.text):
            body = [i for i in function if int(branch[1], 16) <= i.address <= end.address]
            if any(i.text.startswith(("fmadd", "vle", "sdot", "smmla")) for i in body):
                loops.append(body)
    return sorted(loops, key=len)


def texts(instructions: list[Instruction]) -> list[str]:
    return [re.sub(r"^((?:t?b|j).*)0x\w+$", r"\g<1>0", i.text) for i in instructions]


def inner_loop(function: list[Instruction]) -> list[str]:
    return texts(working_loops(function)[0])


def whole_block(function: list[Instruction]) -> list[str]:
    """Unroll the loop over a long block's parts, within the loop over blocks."""
    part, block = working_loops(function)[:2]
    start = block.index(part[0])
    return texts(block[:start] + part * PARTS + block[start + len(part) :])


def multiply_adds(name: str) -> tuple[str, ...]:
    """The mnemonics that do a function's useful work. A quantised tile's floating-point ones only apply scales."""
    return ("vwmacc", "vwmul") if name.startswith("rvvQ") else ("fmadd", "vfmacc", "vfmadd")


def model(loop: list[str], useful: tuple[str, ...], triple: str, core: str) -> LoopCost:
    settings = ["# LLVM-MCA-RISCV-LMUL M4", "# LLVM-MCA-RISCV-SEW E32"] if triple == "riscv64" else []
    source = "\n".join([*settings, *loop, ""])
    # The model lacks prefetches, so they count as loads. One into the zero register would make it stall every later lb.
    source = source.replace("prefetch.r", "lb tp,")
    rounds = 3 if len(loop) > 1000 else 100
    report = output("llvm-mca", f"-mtriple={triple}", f"-mcpu={core}", f"--iterations={rounds}", "--json", stdin=source)
    region = json.loads(report)["CodeRegions"][0]
    cycles = region["SummaryView"]["TotalCycles"] / region["SummaryView"]["Iterations"]
    costs = zip(loop, region["InstructionInfoView"]["InstructionList"], strict=True)
    return LoopCost(cycles, sum(info["RThroughput"] for text, info in costs if text.startswith(useful)) / cycles)


def report_cycles(program: Path) -> Iterator[str]:
    """Print the table of inner loops, and yield the targets that they miss."""
    print("\n| Inner loop | Instructions | Modelled cycles | Cycles for each | Multiplier busy |")
    print("|---|--:|--:|--:|--:|")
    costs = {}
    for name, function in disassemble(program, "spacemit-x60", MODELLED).items():
        loop = whole_block(function) if "Long" in name else inner_loop(function)
        costs[name] = cost = model(loop, multiply_adds(name), "riscv64", "spacemit-x60")
        work, unit = LANES, "element"
        if name == "scalar" or "Tile" in name:
            work = sum(LANES if text.startswith("v") else 1 for text in loop if text.startswith(multiply_adds(name)))
            unit = "multiply-add"
        if quantised := re.fullmatch(r"rvvQ\dLongTile(\d+)x(\d+)", name):
            work = PARTS * PART_DEPTH * int(quantised[1]) * int(quantised[2])
        each = f"{cost.cycles / work:.3f} / {unit}"
        print(f"| {name} | {len(loop)} | {cost.cycles:.0f} | {each} | {cost.multiplier_busy:.0%} |")
    for name, target in MULTIPLIER_BUSY.items():
        if costs[name].multiplier_busy < target:
            yield f"{name} keeps the multiplier less than {target:.0%} busy"


def report_arm_cycles(program: Path) -> None:
    multiply_adds_in = {"sdot": 16, "smmla": 32}
    print("\n| Inner loop | Instructions | Modelled cycles | Multiply-adds a cycle | Multiplier busy |")
    print("|---|--:|--:|--:|--:|")
    for name, function in disassemble(program, "neoverse-v1", MODELLED_ON_ARM).items():
        loop = whole_block(function)
        cost = model(loop, tuple(multiply_adds_in), "aarch64", "neoverse-v1")
        work = sum(multiply_adds_in.get(text.split()[0], 0) for text in loop)
        if "MatrixLongTile1x" in name:
            work //= 2  # The second row is zeros.
        print(f"| {name} | {len(loop)} | {cost.cycles:.1f} | {work / cost.cycles:.1f} | {cost.multiplier_busy:.0%} |")


def build(folder: str, architecture: str) -> Path:
    program = Path(folder) / architecture
    env = os.environ | {"CGO_ENABLED": "0", "GOOS": "linux", "GOARCH": architecture}
    subprocess.run(["go", "build", "-o", program, "scripts/checks/kernel_cost.go"], cwd=ROOT, env=env, check=True)
    return program


def main() -> None:
    check_tools()
    with tempfile.TemporaryDirectory() as folder:
        program = build(folder, "riscv64")
        missed = [*report_instructions(program), *report_cycles(program)]
        report_arm_cycles(build(folder, "arm64"))
    if missed:
        sys.exit("\n".join(missed))


if __name__ == "__main__":
    main()
