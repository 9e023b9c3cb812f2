"""Chat templates that render each decoder family's form of a conversation."""

# As in TinyLlama's own, the line breaks come from the layout, so trim_blocks and lstrip_blocks matter.
TINYLLAMA = """\
{% for turn in messages %}
{{ '<|' + turn['role'] + '|>\n' + turn['content'] + eos_token }}
  {% if loop.last and add_generation_prompt %}
{{ '<|assistant|>' }}
  {% endif %}
{% endfor %}"""

SMOLLM2 = (
    "{% if messages[0]['role'] != 'system' %}{{ '<|im_start|>system\nBe helpful.<|im_end|>\n' }}{% endif %}"
    "{% for turn in messages %}{{ '<|im_start|>' + turn['role'] + '\n' + turn['content'] + '<|im_end|>\n' }}"
    "{% endfor %}{% if add_generation_prompt %}{{ '<|im_start|>assistant\n' }}{% endif %}"
)

LLAMA3 = r"""{{- bos_token }}
{%- for turn in messages %}
    {{- '<|start_header_id|>' + turn['role'] + '<|end_header_id|>\n\n' + turn['content'] | trim + '<|eot_id|>' }}
{%- endfor %}
{%- if add_generation_prompt %}
    {{- '<|start_header_id|>assistant<|end_header_id|>\n\n' }}
{%- endif %}
"""

MISTRAL = r"""{%- set has_system = messages[0]['role'] == 'system' %}
{%- set turns = messages[1:] if has_system else messages %}
{{- bos_token }}
{%- for turn in turns %}
    {%- if (turn['role'] == 'user') != (loop.index0 % 2 == 0) %}
        {{- raise_exception('The user and the assistant must take turns.') }}
    {%- elif turn['role'] == 'assistant' %}
        {{- ' ' + turn['content'] + eos_token }}
    {%- elif loop.first and has_system %}
        {{- ' [INST] ' + messages[0]['content'] + '\n\n' + turn['content'] + ' [/INST]' }}
    {%- else %}
        {{- ' [INST] ' + turn['content'] + ' [/INST]' }}
    {%- endif %}
{%- endfor %}
"""

QWEN = r"""{%- for turn in messages %}
    {{- '<|im_start|>' + turn.role + '\n' + turn.content + '<|im_end|>\n' }}
{%- endfor %}
{%- if add_generation_prompt %}
    {{- '<|im_start|>assistant\n' }}
    {%- if enable_thinking is defined and enable_thinking is false %}
        {{- '<think>\n\n</think>\n\n' }}
    {%- endif %}
{%- endif %}
"""

PHI3 = (
    "{% for turn in messages %}{{ '<|' + turn['role'] + '|>\n' + turn['content'] + '<|end|>\n' }}{% endfor %}"
    "{% if add_generation_prompt %}{{ '<|assistant|>\n' }}{% endif %}"
)

PHI4 = PHI3.replace("\n", "")

GRANITE = (
    "{% for turn in messages %}"
    "{{ '<|start_of_role|>' + turn['role'] + '<|end_of_role|>' + turn['content'] + '<|end_of_text|>\n' }}{% endfor %}"
    "{% if add_generation_prompt %}{{ '<|start_of_role|>assistant<|end_of_role|>' }}{% endif %}"
)

GEMMA = r"""{{- bos_token }}
{%- set has_system = messages[0]['role'] == 'system' %}
{%- for turn in (messages[1:] if has_system else messages) %}
    {{- '<start_of_turn>' + ('model' if turn['role'] == 'assistant' else 'user') + '\n' }}
    {%- if loop.first and has_system %}
        {{- messages[0]['content'] + '\n\n' }}
    {%- endif %}
    {{- turn['content'] | trim + '<end_of_turn>\n' }}
{%- endfor %}
{%- if add_generation_prompt %}
    {{- '<start_of_turn>model\n' }}
{%- endif %}
"""
