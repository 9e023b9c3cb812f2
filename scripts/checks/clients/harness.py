"""Score a small task with lm-evaluation-harness, through the server and through transformers."""

import os
import sys

import datasets
import lm_eval

CHECKPOINT = "HuggingFaceTB/SmolLM2-135M-Instruct"
QUESTIONS = [
    {"text": "The capital of France is", "choices": ["Paris", "Rome", "a large fish"], "right": 0},
    {"text": "Water freezes at a temperature of", "choices": ["ninety degrees", "zero degrees"], "right": 1},
    {"text": "A spider walks on", "choices": ["two legs", "naïve hopes", "eight legs"], "right": 2},
]


def questions(**_: object) -> object:
    return datasets.DatasetDict(test=datasets.Dataset.from_list(QUESTIONS))


def scores(model: str, settings: str) -> list[float]:
    task = {
        "task": "facts",
        "custom_dataset": questions,
        "test_split": "test",
        "output_type": "multiple_choice",
        "doc_to_text": "text",
        "doc_to_choice": "choices",
        "doc_to_target": "right",
        "metric_list": [{"metric": "acc"}],
    }
    results = lm_eval.simple_evaluate(model=model, model_args=settings, tasks=[task], log_samples=True)
    return [float(score) for sample in results["samples"]["facts"] for score, _ in sample["filtered_resps"]]


def main() -> None:
    url = os.environ["OPENAI_BASE_URL"]
    ours = scores("local-completions", f"model=smollm2,base_url={url}/completions,tokenizer={CHECKPOINT}")
    reference = scores("hf", f"pretrained={CHECKPOINT},dtype=float32,device=cpu")
    difference = max(abs(a - b) for a, b in zip(ours, reference, strict=True))
    print(f"lm-evaluation-harness: {len(ours)} log-likelihoods, within {difference:.1e} of transformers'")
    if not difference < 1e-3:
        sys.exit("they differ")


if __name__ == "__main__":
    main()
