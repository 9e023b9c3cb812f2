"""Writes what transformers' apply_chat_template renders for the templates in internal/text/chat/testdata, and for snippets.

The templates are our own, each with the Jinja features of the model family that it is named after. To check others:
    python scripts/chat_fixtures.py FOLDER_OF_TEMPLATES /tmp/renders.json
    INFER_TEST_RENDERS=/tmp/renders.json go test -v -run AnyTemplates ./internal/text/chat
"""

import json
import sys
from pathlib import Path

from tokenizers import Tokenizer, models
from transformers import PreTrainedTokenizerFast

TESTDATA = Path(__file__).resolve().parent.parent / "internal" / "text" / "chat" / "testdata"

Conversation = list[dict[str, object]]
Tools = list[dict[str, object]]


def conversation(*turns: tuple[str, str]) -> Conversation:
    return [{"role": role, "content": content} for role, content in turns]


def function(**fields: object) -> dict[str, object]:
    return {"type": "function", "function": fields}


def use(*calls: tuple[str, dict[str, object]]) -> Conversation:
    """Return an assistant's turn with calls, and a tool's turn for each."""
    made = [function(name=name, arguments=given) | {"id": f"call0000{i}"} for i, (name, given) in enumerate(calls)]
    results: Conversation = [{"role": "tool", "content": '{"é": "<21>"}', "tool_call_id": call["id"]} for call in made]
    return [{"role": "assistant", "content": "", "tool_calls": made}, *results]


PLACE = {"type": "string", "description": "Where it's <needed> & wanted", "enum": ["Zürich", 'the "North"']}
DAYS = {"type": "array", "description": "Which days", "items": {"type": "number", "minimum": 0.5}}
TOOLS = [
    function(
        name="weather",
        description="Tell the weather.\nIt may be wrong.",
        parameters={"type": "object", "properties": {"place": PLACE, "days": DAYS}, "required": ["place"]},
    ),
    function(name="now", description="", parameters={"type": "object", "properties": {}}),
]
WEATHER: tuple[str, dict[str, object]] = (
    "weather",
    {"place": "Zürich", "days": [1, 2.5e-7], "more": {"a": None, "b": True}},
)
WITH_TOOLS = [
    conversation(("user", "Rain?")),
    conversation(("system", "Be terse."), ("user", "Rain?")) + use(WEATHER),
    conversation(("user", "Rain?")) + use(WEATHER, ("now", {})) + conversation(("assistant", "No."), ("user", "Sure?")),
]

CONVERSATIONS = [
    conversation(("user", "hi")),
    conversation(("user", "")),
    conversation(("system", " Be terse.\n"), ("user", "\x1f\u00a0 {{ 7 * 7 }} {% if %} 你好 👩‍🚀\r\n\u3000")),
    conversation(("user", "One?"), ("assistant", "<think>\nHm.\n</think>\n\nYes. "), ("user", "Two?")),
    conversation(("user", "One?"), ("assistant", "<think>\nHm.\n</think>\n\nWait."), ("tool", '<b>"é"\\\t\x01\u2028')),
    conversation(("user", "One?"), ("user", "Two?")),
]

SNIPPETS = [
    "a\n",
    "a\n\n",
    "a\r\nb\rc\r\n",
    "{% if true %}{{ 'a' }}\nb{% endif %}\nc",
    "a \n{{ 'b' }}{%- if true %}c{% endif -%}{{ 'd' }} \n e",
    "  {% if true %}\n  {% if true %} a {% endif %}\n\t{%+ endif +%}\nb",
    "{{ 'a' }}  {% if true %}b{% endif %}\n  {# it's {{ #}\n c {#- d -#} e {##}\nf {#+ g +#}\nh",
    r"""{{ 'a\r\n\t\\\'\"\u00e9\x41\d' "b" }}{{ '}}' }}{{ {'a': {'b': 1}}['a'].b }}""",
    "{{ none }} {{ missing }} {{ true }} {{ [1, 'a', none] }} {{ pad_token is defined }} {{ documents is none }}",
    "{{ 'ab' * 2 * 2 }} {{ 2 * '-' }} {{ [1] * 3 }} {{ 7 // 2 * 3 }} {{ 1 + 2 * -3 }} {{ 2 * 3 % 4 }} {{ 1.5 * 3 }}",
    "{{ range(3)|list }} {{ range(5, 0, -2)|list }} {{ range(2, 2)|list }} {{ 'héllo'[1:-1] }} {{ [1, 2, 3][::2] }}",
    "{{ [1, 2, 3][0:999999999999999:2] }} {{ 'é!?'[99:-99:-1] }} {{ 'abcd'[-2::-2] }} {{ 'ab'[3:] }} {{ [][::-1] }}",
    "{% set x = 0 %}{% for i in [1, 2] %}{{ x }}{% set x = i %}"
    "{% for j in [3, 4] %}{{ x }}{% set x = j %}{% endfor %}{{ x }}{% endfor %}{{ x }}",
    "{% for k, v in {'a': 1, 'b': 2}.items() %}{{ k ~ v }}{% else %}none{% endfor %}",
    "{% for i in range(9) if i is odd %}{% if i == 3 %}{% continue %}{% elif i > 5 %}{% break %}{% endif %}"
    "{{ i }}{% endfor %}",
    "{% macro down(n, mark='!') %}{{ n }}{{ down(n - 1) if n else mark }}{% endmacro %}{{ down(3) }}",
    "{% set s %} a {% endset %}[{{ s|trim }}]{% generation %}b{% endgeneration %}{{ 1 is eq 1 }}{{ messages.0.role }}",
    "{{ {'z': [1, 2.0, true, none], 'a': {}, 'é': '<😀>'}|tojson }}",
    "{{ {'z': [1, []], 'a': {'b': 'c'}}|tojson(indent=2) }}",
    "{{ {'z': 1, 'é': '😀', 'a': 2}|tojson(ensure_ascii=true, sort_keys=true, separators=(',', ':')) }}",
    "{{ 'aaa'|replace('a', 'b', 2) }} {{ 'aaa'.replace('a', 'bc') }} {{ '\u00a0a\u00a0'.lstrip() }}|",
    "{{ [1, 'a']|join(', ') }} {{ '-'.join(['a', 'b']) }} {{ messages|join(attribute='role') }}",
    "{{ 'a\n\nb'|indent }} {{ 'a\n\nb'|indent('> ', true, true) }} {{ strftime_now('Jan 2 100%%') }}",
    "{{ 'a,b,,c'.split(',') }} {{ 'a,b,c'.split(',', 1) }} {{ 'a,b'.split(sep=',', maxsplit=0) }} {{ ''.split(',') }}",
    "{{ ' a\x1fb  c '.split() }} {{ ' a  b c '.split(none, 1) }} {{ ' a '.split(none, 1) }} {{ ' '.split() }}",
    "{{ 'ab'.startswith(('x', 'a')) }} {{ 'ab'.endswith(('x', 'a')) }} {{ 'ab'.endswith('b') }}",
    "{{ 'é你a你'.find('你') }} {{ 'é你a你'.rfind('你') }} {{ 'a'.find('b') }}",
    "{{ [' a ', 'b']|map('trim')|map('upper')|list }} {{ ['aa']|map('replace', 'a', 'B', count=1)|map('lower')|list }}",
    "{{ [{'a': {'b': [7]}}, {'a': {'b': []}}]|map(attribute='a.b.0', default='-')|list }} {{ [1]|map('string')|list }}",
    "{{ 'éb'|first }}{{ 'bé'|last }} {{ {'a': 1, 'b': 2}|list }} {{ {'a': 1}|first }} {{ missing|list }}{{ []|last }}",
    "{{ none|string }} {{ 'a' ~ none ~ missing ~ 1 }} {{ 2.0|string }} {{ [2, 3, 1]|sort(reverse=true) }}",
    "{% for v in ['a', [], {}, missing, none, 1] %}{{ v is sequence }}{{ not v is not iterable }} {% endfor %}",
    "{{ (0 - 1) % 2 }} {{ -7 // 2 }} {{ 9 - 7 // 2 }} {{ 7 % -2 * 3 }} {{ 7.5 % 2 }} {{ 2 ** 3 % 5 == 3 }}{{ 1 - -1 }}",
    "{{ 'ab'['text'] }}{{ [1]['text'] }}{{ 'éb'[-2] }}{{ 'ab'[2] }}{{ [1][-2] }}{{ {'a': [[5]]}['a'][0].0 }}",
    "{{ '{} {{{}}} {n}'.format(1, 'b', n=[none]) }} {{ '%s is %d%%' % ('a', 5) }} {{ '%s'|format(1.0) }}",
    "{% macro box(a) %}[{{ caller(a + 1) }}]{% endmacro %}{% call(n) box(1) %}{{ n }}{% endcall %}",
    "{% filter upper|trim %} aß {% endfilter %}{% set s|length %}abc{% endset %}{{ s }}{% set a, b = 1, 2 %}{{ b }}",
    "{{ ['b', 'A', 'a']|sort }} {{ {'b': 1, 'A': 2}|dictsort }} {{ ['a', 'A', 'b']|unique|list }} "
    "{{ ['10', '9']|max }}",
    "{{ messages|selectattr('role', 'eq', 'user')|list }} {{ [0, 1, 2]|reject('odd')|list }} {{ 1 if []|select }}",
    "{{ '<' + '&'|safe + '>' }} {{ '<' ~ '&'|safe }} {{ '<'|e }} {{ (1,) }} {{ 1e16 }} {{ 1e-5 }} {{ 6 / 2 }}",
    "{{ [\"it's\", '\\'\"', '\\n\\x00é\\u200b'] }} {{ '3.7'|int }} {{ 'x'|int(4) }} {{ -2|abs }} {{ [1, 2]|sum }}",
    "{{ 'a b c'.rsplit(' ', 1) }} {{ 'aB cD'.capitalize() }} {{ 'ab'|reverse }} {{ 1 < 2 < 2 }} {{ 1 == true }}",
    "{% for k, v in {'a': 1, 'b': 0}|items if v %}{{ k }}{{ loop.last }}{{ loop.previtem }}{% endfor %}",
    "{{ {'items': 1}['items'] }}{{ {'a': 1}.items is defined }}{{ {}.get('a') }}{{ ''|default('x', true) }}",
    "{% set ns = namespace(n=0) %}{% for i in 'ab' %}{% set ns.n = ns.n + loop.index %}{% endfor %}{{ ns.n }}",
    "{{ missing.a }}",
    "{{ 'a' + 1 }}",
    "{% for i in none %}{% endfor %}",
    "{{ [].append(1) }}",
]


TOKENIZER = PreTrainedTokenizerFast(  # type: ignore[no-untyped-call]
    tokenizer_object=Tokenizer(models.BPE()), bos_token="<s>", eos_token="</s>"
)


def render(template: str, messages: Conversation, tools: Tools | None = None) -> dict[str, object]:
    case: dict[str, object] = {"messages": messages, "tools": tools}
    try:
        prompt = TOKENIZER.apply_chat_template(
            messages,  # type: ignore[arg-type]
            tools,  # type: ignore[arg-type]
            chat_template=template,
            tokenize=False,
            add_generation_prompt=True,
        )
    except Exception as error:  # A template can fail in any way that Python can.
        return case | {"error": str(error)}
    return case | {"prompt": str(prompt)}


def main() -> None:
    folder, output = map(Path, sys.argv[1:] or [str(TESTDATA), str(TESTDATA / "expected.json")])
    inputs = [(messages, None) for messages in CONVERSATIONS] + [(messages, TOOLS) for messages in WITH_TOOLS]
    cases = [
        {"file": path.name if folder == TESTDATA else str(path.absolute())}
        | render(path.read_text(encoding="utf-8"), messages, tools)
        for path in sorted(folder.glob("*.jinja"))
        for messages, tools in inputs
    ]
    if folder == TESTDATA:
        cases += [{"source": snippet} | render(snippet, CONVERSATIONS[0]) for snippet in SNIPPETS]
    lines = ",\n".join(json.dumps(case) for case in cases)
    output.write_text(f"[\n{lines}\n]\n")


if __name__ == "__main__":
    main()
