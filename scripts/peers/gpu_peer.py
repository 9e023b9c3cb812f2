"""Time PyTorch on the work of `infer bench throughput`, with a checkpoint that scripts/fixtures/full_shape.py wrote."""

import argparse
import statistics
import time
from collections.abc import Callable
from functools import partial

import torch
from transformers import AutoModelForCausalLM, PreTrainedModel


def feed(model: PreTrainedModel, tokens: int, step: int) -> None:
    """Each pass ends as ours does, with one row of logits on the host."""
    cache = None
    for ids in torch.arange(1000, 1000 + tokens, device=model.device).view(1, -1).split(step, dim=1):
        output = model(ids, past_key_values=cache, use_cache=True, logits_to_keep=1)
        cache = output.past_key_values
        output.logits.cpu()


def median_seconds(work: Callable[[], None], repetitions: int) -> float:
    work()
    seconds = []
    for _ in range(repetitions):
        start = time.perf_counter()
        work()
        seconds.append(time.perf_counter() - start)
    return statistics.median(seconds)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", help="the checkpoint's folder")
    parser.add_argument("-p", "--prompt-tokens", type=int, default=512)
    parser.add_argument("-n", "--max-tokens", type=int, default=128)
    parser.add_argument("--repetitions", type=int, default=3)
    args = parser.parse_args()

    device = torch.accelerator.current_accelerator(check_available=True) or torch.device("cpu")
    print(f"PyTorch {torch.__version__}, eager, on {device}")
    rows = [("pp", args.prompt_tokens, args.prompt_tokens), ("tg", args.max_tokens, 1)]
    # The first computes as `exact` does, and the second reads as few bytes.
    for dtype in (torch.float32, torch.bfloat16):
        model = AutoModelForCausalLM.from_pretrained(args.model, dtype=dtype).to(device)  # type: ignore[arg-type]
        for name, tokens, step in rows:
            with torch.inference_mode():
                seconds = median_seconds(partial(feed, model, tokens, step), args.repetitions)
            print(f"{name}{tokens}\t{dtype}\t{tokens / seconds:.1f} tokens/s", flush=True)


if __name__ == "__main__":
    main()
