"""Ask Python clients for typed answers and tool calls. run.sh starts the server, and sets its address."""

import sys
from collections.abc import Callable
from typing import Literal

import agents
import instructor
import openai
import pydantic
import pydantic_ai
from langchain_openai import ChatOpenAI

MODEL = "smollm2"
QUESTION = "Ada is 36 years old, and her eyes are brown. Describe her."


class Person(pydantic.BaseModel):
    """Record a person."""

    name: str
    age: int
    eyes: Literal["blue", "brown"]


def openai_parse() -> object:
    messages = [{"role": "user", "content": QUESTION}]
    answer = openai.OpenAI().chat.completions.parse(model=MODEL, messages=messages, response_format=Person)
    return answer.choices[0].message.parsed


def openai_stream() -> object:
    messages, tools = [{"role": "user", "content": QUESTION}], [openai.pydantic_function_tool(Person)]
    client = openai.OpenAI()
    with client.chat.completions.stream(model=MODEL, messages=messages, tools=tools, tool_choice="required") as stream:
        return stream.get_final_completion().choices[0].message.tool_calls[0].function.parsed_arguments


def openai_responses_stream() -> object:
    with openai.OpenAI().responses.stream(model=MODEL, input=QUESTION, text_format=Person) as stream:
        return stream.get_final_response().output_parsed


def langchain_structured_output() -> object:
    return ChatOpenAI(model=MODEL).with_structured_output(Person).invoke(QUESTION)


def langchain_bind_tools() -> object:
    # Left to choose, a model this small seldom calls a tool.
    ChatOpenAI(model=MODEL).bind_tools([Person]).invoke(QUESTION)
    answer = ChatOpenAI(model=MODEL).bind_tools([Person], tool_choice="any").invoke(QUESTION)
    return Person(**answer.tool_calls[0]["args"])


def pydantic_ai_output_type() -> object:
    return pydantic_ai.Agent(f"openai:{MODEL}", output_type=Person).run_sync(QUESTION).output


def instructor_response_model() -> object:
    client, messages = instructor.from_openai(openai.OpenAI()), [{"role": "user", "content": QUESTION}]
    return client.chat.completions.create(model=MODEL, messages=messages, response_model=Person)


def openai_agents_output_type() -> object:
    return agents.Runner.run_sync(agents.Agent(name="clerk", model=MODEL, output_type=Person), QUESTION).final_output


CLIENTS: list[Callable[[], object]] = [
    openai_parse,
    openai_stream,
    openai_responses_stream,
    langchain_structured_output,
    langchain_bind_tools,
    pydantic_ai_output_type,
    instructor_response_model,
    openai_agents_output_type,
]


def main() -> None:
    for ask in CLIENTS:
        answer = ask()
        print(f"{ask.__name__}: {answer!r}")
        if not isinstance(answer, Person):
            sys.exit("that is no Person")


if __name__ == "__main__":
    main()
