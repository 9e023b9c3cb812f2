"""Record what transformers generates, greedily and in float32, for the Go tests to match.

Example:
    python scripts/decoder_reference.py --model HuggingFaceTB/SmolLM2-135M-Instruct \\
        --output testdata/reference/smollm2.json
"""

import argparse
import json
import sys
from dataclasses import dataclass, replace
from importlib.metadata import version
from pathlib import Path
from typing import Literal, NotRequired, TypedDict

import torch
from huggingface_hub import snapshot_download
from reference_tokenizer import open_tokenizer
from transformers import AutoConfig, AutoModelForCausalLM
from transformers.models.granitemoehybrid.modeling_granitemoehybrid import HybridMambaAttentionDynamicCache

TOP = 5


@dataclass(frozen=True)
class Prompt:
    text: str
    system: str | None = None
    raw: bool = False


class Step(TypedDict):
    ids: list[int]
    logprobs: list[float]


class Case(TypedDict):
    prompt: str
    system: NotRequired[str]
    raw: NotRequired[bool]
    prompt_tokens: list[int]
    tokens: list[int]
    finish_reason: Literal["stop", "length"]
    text: str
    steps: list[Step]


def harbour_log() -> str:
    """Return a prompt of over 1,000 tokens that still fits a context of 2,048."""
    ships = ["Heron", "Marigold", "North Star", "Petrel", "Saint Anne", "Tern", "Wanderer"]
    cargoes = ["salt", "timber", "wool", "coffee", "copper wire"]
    weather = ["calm", "foggy", "stormy", "bright and cold"]
    entries = [
        f"Day {day}: the morning was {weather[day % 4]}. The {ships[day % 7]} came in with "
        f"{day * 37 % 90 + 10} crates of {cargoes[day % 5]} and left at {day % 9 + 1} o'clock."
        for day in range(1, 37)
    ]
    return "\n".join(["Here is a harbour's log.", *entries, "Describe in detail what happened in this harbour."])


PROMPTS = [
    Prompt("What is RISC-V?"),
    Prompt("请用中文介绍一下长城的历史。Затем расскажи о Москве. مرحبا สวัสดี 🙂"),
    Prompt("How do I bake bread?", system="You are a ship's cook. Answer at length, in the voice of a pirate."),
    Prompt(
        "Explain this Go code:\n\n```go\nfunc sum(v []int) (s int) {\n\tfor _, x := range v {\n\t\ts += x\n\t}\n}\n```"
    ),
    Prompt("Write a long story about these: 🚀 🐙 👩‍👩‍👧‍👦 🇯🇵 ❤️"),
    Prompt("The history of the printing press begins", raw=True),
    Prompt("A train covers 1,234.5 km in 7 h 45 min. Work out its average speed, step by step."),
    Prompt("  Écris un poème sur le café,\r\n\tpuis   traduis-le: cafe\u0301, naïve, Straße.  "),
    Prompt("What is the capital of France? Answer in one word."),
    Prompt(harbour_log()),
]


def shortest(values: torch.Tensor) -> list[float]:
    """Return float32 values as the shortest decimals that read back to the same bits."""
    return [float(str(value)) for value in values.numpy()]


def write_compact(path: Path, document: object) -> None:
    path.write_text(json.dumps(document, ensure_ascii=False, separators=(",", ":")) + "\n", encoding="utf-8")


class Reference:
    """A checkpoint as transformers runs it in float32."""

    def __init__(self, folder: Path) -> None:
        config = AutoConfig.from_pretrained(folder)
        # LongRoPE's factors follow the length of the whole text, so each prefix needs a pass of its own.
        self.follows_length = (getattr(config, "rope_parameters", None) or {}).get("rope_type") == "longrope"
        # GPT-2's other forms of attention overlook the settings that scale its scores.
        attention = "eager" if config.model_type == "gpt2" else None
        self.model = AutoModelForCausalLM.from_pretrained(
            folder, config=config, dtype=torch.float32, attn_implementation=attention
        )
        self.tokenizer = open_tokenizer(folder)
        end = self.model.generation_config.eos_token_id
        self.end_tokens: list[int] = end if isinstance(end, list) else [end]

    def encode(self, prompt: Prompt) -> list[int]:
        if prompt.raw or self.tokenizer.chat_template is None:
            return list(self.tokenizer.encode(prompt.text))
        messages = [{"role": "user", "content": prompt.text}]
        if prompt.system is not None:
            messages.insert(0, {"role": "system", "content": prompt.system})
        return list(self.tokenizer.apply_chat_template(messages, add_generation_prompt=True, return_dict=False))

    def logits(self, tokens: list[int]) -> torch.Tensor:
        """Return a row of logits for each position: those of the text that ends there."""
        if self.follows_length:
            return torch.stack([self.one_pass(tokens[: end + 1])[-1] for end in range(len(tokens))])
        return self.one_pass(tokens)

    def one_pass(self, tokens: list[int]) -> torch.Tensor:
        with torch.inference_mode():
            rows: torch.Tensor = self.model(torch.tensor([tokens])).logits[0]
        return rows

    def greedy_steps(self, prompt_tokens: list[int], max_tokens: int) -> list[Step]:
        """Decode by hand, since generate() would apply the penalties of generation_config.json."""
        steps: list[Step] = []
        pending, cache = prompt_tokens, None
        if self.model.config.model_type == "granitemoehybrid":  # It makes no cache of its own.
            cache = HybridMambaAttentionDynamicCache(self.model.config, 1, torch.float32)
        while len(steps) < max_tokens:
            with torch.inference_mode():
                output = self.model(torch.tensor([pending]), past_key_values=cache, use_cache=True, logits_to_keep=1)
            logprobs, ids = output.logits[0, -1].log_softmax(-1).topk(TOP)
            steps.append({"ids": ids.tolist(), "logprobs": shortest(logprobs)})
            pending, cache = [int(ids[0])], output.past_key_values
            if pending[0] in self.end_tokens:
                break
            if self.follows_length:
                pending, cache = prompt_tokens + [step["ids"][0] for step in steps], None
        return steps

    def case(self, prompt: Prompt, max_tokens: int, encoded: list[int] | None = None) -> Case:
        prompt_tokens = encoded or self.encode(prompt)
        steps = self.greedy_steps(prompt_tokens, max_tokens)
        tokens = [step["ids"][0] for step in steps if step["ids"][0] not in self.end_tokens]
        case: Case = {
            "prompt": prompt.text,
            "prompt_tokens": prompt_tokens,
            "tokens": tokens,
            "finish_reason": "stop" if len(tokens) < len(steps) else "length",
            "text": self.tokenizer.decode(tokens, skip_special_tokens=True, clean_up_tokenization_spaces=False),
            "steps": steps,
        }
        if prompt.system is not None and self.tokenizer.chat_template is not None:
            case["system"] = prompt.system
        if prompt.raw:
            case["raw"] = True
        return case


def model_folder(name: str) -> Path:
    if Path(name).is_dir():
        return Path(name)
    return Path(snapshot_download(name, allow_patterns=["*.json", "*.jinja", "model*.safetensors"]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--model", required=True, help="a hub name or a folder")
    parser.add_argument("--output", required=True, type=Path, help="the JSON file to write")
    parser.add_argument("--prompts", type=int, default=len(PROMPTS), help="use the first N prompts (%(default)s)")
    parser.add_argument("--max-tokens", type=int, default=64, help="tokens to generate at most (%(default)s)")
    parser.add_argument("--system", help="a system message for every prompt, such as one that keeps the date out")
    args = parser.parse_args()

    reference = Reference(model_folder(args.model))
    cases = []
    for prompt in PROMPTS[: args.prompts]:
        case = reference.case(replace(prompt, system=args.system or prompt.system), args.max_tokens)
        print(f"{len(case['prompt_tokens'])} + {len(case['tokens'])} tokens: {case['text'][:60]!r}", file=sys.stderr)
        cases.append(case)
    versions = {package: version(package) for package in ("torch", "transformers", "tokenizers")}
    write_compact(args.output, {"model": args.model, "versions": versions, "cases": cases})


if __name__ == "__main__":
    main()
