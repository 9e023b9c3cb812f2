"""Writes internal/device/vulkan/vk/vk.gen.go: those of Vulkan's commands, types and constants that our code names.

usage: python scripts/vulkan_bindings.py path/to/vk.xml
"""

import re
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from xml.etree.ElementTree import Element, parse

PACKAGE = Path(__file__).resolve().parent.parent / "internal" / "device" / "vulkan" / "vk"
NUMBERS = {
    "char": "byte",
    "float": "float32",
    "int32_t": "int32",
    "size_t": "uintptr",
    "uint8_t": "uint8",
    "uint32_t": "uint32",
    "uint64_t": "uint64",
    "VkBool32": "uint32",
    "VkDeviceSize": "uint64",
    "VkResult": "Result",
}
# We pass only nil for these, so their fields need no types.
OPAQUE = {
    "void",
    "VkAllocationCallbacks",
    "VkBufferMemoryBarrier",
    "VkCommandBufferInheritanceInfo",
    "VkCopyDescriptorSet",
    "VkDescriptorImageInfo",
    "VkImageMemoryBarrier",
    "VkPhysicalDeviceFeatures",
}
FIRST_EXTENSION_VALUE, VALUES_PER_EXTENSION = 1_000_000_000, 1000


@dataclass
class Variable:
    name: str
    go_type: str

    def is_pointer(self) -> bool:
        return self.go_type.startswith(("*", "unsafe."))


def applies(element: Element) -> bool:
    return "vulkan" in element.get("api", "vulkan").split(",") and "alias" not in element.attrib


def camel_case(constant: str) -> str:
    return "".join(word.capitalize() for word in constant.split("_")[1:])


class Registry:
    def __init__(self, path: str) -> None:
        root = parse(path).getroot()
        self.types = {t.get("name") or t.findtext("name", ""): t for t in root.iterfind("types/type") if applies(t)}
        self.commands = {c.findtext("proto/name", ""): c for c in root.iterfind("commands/command") if applies(c)}
        self.constants: dict[str, str] = {}
        self.declarations: dict[str, str] = {}
        for parent in [*root.iterfind("enums"), *root.iterfind("feature"), *root.iterfind("extensions/extension")]:
            for enum in filter(applies, parent.iter("enum")):
                self.add_constant(enum, parent)

    def add_constant(self, enum: Element, parent: Element) -> None:
        name = camel_case(enum.attrib["name"])
        if "bitpos" in enum.attrib:
            self.constants[name] = f"1 << {enum.attrib['bitpos']}"
        elif "offset" in enum.attrib:
            extension = int(enum.get("extnumber") or parent.attrib["number"])
            value = FIRST_EXTENSION_VALUE + VALUES_PER_EXTENSION * (extension - 1) + int(enum.attrib["offset"])
            self.constants[name] = enum.get("dir", "") + str(value)
        elif "value" in enum.attrib:
            self.constants[name] = enum.attrib["value"]

    def go_type(self, name: str) -> str:
        if name in NUMBERS:
            return NUMBERS[name]
        element = self.types[name]
        if element.get("category") in ("enum", "bitmask"):
            return "uint32"
        short = name.removeprefix("Vk")
        if element.get("category") == "handle":
            self.declarations[short] = f"type {short} uintptr"
        elif short not in self.declarations:
            members = [self.variable(member) for member in element.iterfind("member") if applies(member)]
            fields = "".join(f"{m.name[0].upper()}{m.name[1:]} {m.go_type}\n" for m in members)
            self.declarations[short] = f"type {short} struct {{\n_ structs.HostLayout\n{fields}}}"
        return short

    def variable(self, element: Element) -> Variable:
        name, base = element.findtext("name", ""), element.findtext("type", "")
        text = "".join(("" if part.tag == "comment" else part.text or "") + (part.tail or "") for part in element)
        if base in OPAQUE:
            return Variable(name, "*" * (text.count("*") - 1) + "unsafe.Pointer")
        lengths = (self.constants.get(camel_case(length), length) for length in re.findall(r"\[(\w+)\]", text))
        return Variable(name, "".join(f"[{length}]" for length in lengths) + "*" * text.count("*") + self.go_type(base))

    def function(self, name: str) -> str:
        command = self.commands["vk" + name]
        parameters = [self.variable(parameter) for parameter in command.iterfind("param") if applies(parameter)]
        signature = ", ".join(f"{p.name} {p.go_type}" for p in parameters)
        arguments = ", ".join(argument(p) for p in parameters)
        kept = "".join(f"runtime.KeepAlive({p.name})\n" for p in parameters if p.is_pointer())
        call = f"call(Addresses.{name}, {arguments})"
        if command.findtext("proto/type") == "void":
            return f"func {name}({signature}) {{\n{call}\n{kept}}}"
        return f"func {name}({signature}) Result {{\nresult := {call}\n{kept}return result\n}}"


def argument(parameter: Variable) -> str:
    if parameter.go_type == "unsafe.Pointer":
        return f"onHeap({parameter.name})"
    if parameter.is_pointer():
        return f"onHeap(unsafe.Pointer({parameter.name}))"
    return f"uintptr({parameter.name})"


def bindings(registry: Registry, names: list[str]) -> str:
    commands = [name for name in names if "vk" + name in registry.commands]
    functions = [registry.function(name) for name in commands]
    for name in names:
        if "Vk" + name in registry.types:
            registry.go_type("Vk" + name)
    constants = "".join(f"{name} = {registry.constants[name]}\n" for name in names if name in registry.constants)
    addresses = "".join(f"{name} uintptr\n" for name in commands)
    symbols = "".join(f'"vk{name}": &Addresses.{name},\n' for name in commands)
    parts = [
        "// Code generated by scripts/vulkan_bindings.py from the Khronos Group's vk.xml. DO NOT EDIT.",
        "package vk",
        'import (\n"runtime"\n"structs"\n"unsafe"\n)',
        f"const (\n{constants})",
        *(declaration for _, declaration in sorted(registry.declarations.items())),
        f"// Addresses are those of the loader's functions.\nvar Addresses struct {{\n{addresses}}}",
        f"func symbols() map[string]*uintptr {{\nreturn map[string]*uintptr{{\n{symbols}}}\n}}",
        *functions,
    ]
    return "\n\n".join(parts) + "\n"


def main() -> None:
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    sources = "".join(path.read_text() for path in PACKAGE.parent.rglob("*.go"))
    names = sorted(set(re.findall(r"\bvk\.([A-Z]\w*)", sources)))
    code = bindings(Registry(sys.argv[1]), names)
    formatted = subprocess.run(["gofmt"], input=code, stdout=subprocess.PIPE, text=True, check=True).stdout
    (PACKAGE / "vk.gen.go").write_text(formatted)


if __name__ == "__main__":
    main()
