"""Check a running server with OpenAI's own Python client.

Example:
    infer serve --model smollm2 --model minilm &
    python scripts/checks/openai_client.py
"""

import argparse
import os
import sys

import openai
from openai.types.chat import ChatCompletionMessageParam

MESSAGES: list[ChatCompletionMessageParam] = [{"role": "user", "content": "What is the capital of France?"}]


def expect(what: str, *, holds: bool) -> None:
    print("ok  " if holds else "FAIL", what)
    if not holds:
        sys.exit(1)


def check_chat(client: openai.OpenAI, model: str) -> None:
    whole = client.chat.completions.create(
        model=model, messages=MESSAGES, temperature=0, max_tokens=24, logprobs=True, top_logprobs=2
    )
    text, logprobs = whole.choices[0].message.content, whole.choices[0].logprobs
    expect(f"chat: {text!r}", holds=bool(text))
    tokens = logprobs.content if logprobs and logprobs.content else []
    spelled = b"".join(bytes(token.bytes or []) for token in tokens).decode(errors="replace")
    expect("chat: the logprobs spell the text", holds=spelled.strip() == (text or "").strip())

    with client.chat.completions.stream(
        model=model, messages=MESSAGES, temperature=0, max_completion_tokens=24, stream_options={"include_usage": True}
    ) as stream:
        pieces = [event.delta for event in stream if event.type == "content.delta"]
        usage = stream.current_completion_snapshot.usage
    expect(f"streamed chat: the same text, in {len(pieces)} pieces", holds="".join(pieces) == text)
    expect("streamed chat: usage", holds=usage is not None and usage.completion_tokens == len(tokens))


def check_completions(client: openai.OpenAI, model: str) -> None:
    text = client.completions.create(model=model, prompt="Once upon a time", seed=1, stop=["\n"]).choices[0].text
    expect(f"completion: {text!r}", holds=bool(text))
    chunks = client.completions.create(model=model, prompt="Once upon a time", seed=1, stop="\n", stream=True)
    expect("streamed completion: the same text", holds="".join(chunk.choices[0].text for chunk in chunks) == text)


def check_embeddings(client: openai.OpenAI, model: str) -> None:
    texts = ["A cat sits on the mat.", "Interest rates rose."]
    packed = client.embeddings.create(model=model, input=texts).data  # the client asks for base64
    plain = client.embeddings.create(model=model, input=texts[1], encoding_format="float").data[0].embedding
    difference = max(abs(a - b) for a, b in zip(packed[1].embedding, plain, strict=True))
    expect(f"embeddings: {len(plain)} dimensions, the same as base64 and as floats", holds=difference < 1e-6)


def check_refusal(client: openai.OpenAI, model: str) -> None:
    refused = None
    try:
        client.chat.completions.create(model=model, messages=MESSAGES, modalities=["audio"])
    except openai.BadRequestError as error:
        refused = error.param
    expect("audio is refused by name", holds=refused == "modalities")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--url", default="http://127.0.0.1:8080/v1")
    parser.add_argument("--decoder", default="smollm2")
    parser.add_argument("--encoder", default="minilm")
    arguments = parser.parse_args()
    client = openai.OpenAI(base_url=arguments.url, api_key=os.environ.get("INFER_API_KEY") or "none")
    names = {model.id for model in client.models.list()}
    expect(f"models: {sorted(names)}", holds={arguments.decoder, arguments.encoder} <= names)
    check_chat(client, arguments.decoder)
    check_completions(client, arguments.decoder)
    check_embeddings(client, arguments.encoder)
    check_refusal(client, arguments.decoder)


if __name__ == "__main__":
    main()
