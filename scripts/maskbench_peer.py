"""Time llguidance on MaskBench, as BenchmarkMaskBench times infer.

Example:
    python scripts/maskbench_peer.py jsonschemabench/maskbench/data
"""

import json
import statistics
import sys
import time
from collections import Counter
from pathlib import Path

from huggingface_hub import hf_hub_download
from llguidance import LLMatcher, LLTokenizer
from llguidance.numpy import allocate_token_bitmask


def main() -> None:
    tokenizer = LLTokenizer(Path(hf_hub_download("HuggingFaceTB/SmolLM3-3B", "tokenizer.json")).read_text("utf-8"))
    mask = allocate_token_bitmask(1, tokenizer.vocab_size)
    masks: list[float] = []

    def accepts(matcher: LLMatcher, text: str) -> bool:
        for token in tokenizer.tokenize_str(text):
            start = time.perf_counter()
            matcher.unsafe_compute_mask_ptr(mask.ctypes.data, mask.nbytes)
            taken = int(mask[0, token // 32]) >> token % 32 & 1 and matcher.consume_token(token)
            masks.append(time.perf_counter() - start)
            if not taken:
                return False
        return bool(matcher.is_accepting())

    compiles, outcomes = [], Counter[str]()
    for file in sorted(Path(sys.argv[1]).glob("*.json")):
        content = json.loads(file.read_bytes())
        grammar, start = json.dumps({"grammars": [{"json_schema": content["schema"]}]}), time.perf_counter()
        matcher = LLMatcher(tokenizer, grammar, log_level=0)
        if matcher.is_error():
            outcomes["refused"] += 1
            continue
        compiles.append(time.perf_counter() - start)
        tests = [(json.dumps(test["data"], ensure_ascii=False), test["valid"]) for test in content.get("tests", [])]
        right = [accepts(matcher.deep_copy(), text) == valid for text, valid in tests]
        outcomes["passed" if all(right) else "wrong"] += 1
    print(dict(outcomes))
    print(
        f"mask: mean {1e6 * statistics.fmean(masks):.0f} µs, p99 {1e6 * statistics.quantiles(masks, n=100)[-1]:.0f} µs"
    )
    print(f"compile: median {1e6 * statistics.median(compiles):.0f} µs")


if __name__ == "__main__":
    main()
