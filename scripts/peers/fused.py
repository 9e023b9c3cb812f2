"""MPNet and ModernBERT on ONNX Runtime's own attention and RoPE operators, which its optimiser cannot find in them.

They take one text of a fixed length, so that every bias is a constant and no padding is masked.
"""

from typing import Any

import torch
from torch import Tensor


class Attention(torch.autograd.Function):
    @staticmethod
    def forward(_: object, query: Tensor, *__: Tensor | int | None) -> Tensor:
        return query.clone()  # Tracing needs only the shape.

    @staticmethod
    def symbolic(
        graph: torch.Graph, query: torch.Value, key: torch.Value, value: torch.Value, bias: torch.Value, heads: int
    ) -> torch.Value:
        add: Any = graph.op  # type: ignore[attr-defined]
        absent = add("prim::Constant")
        absent.setType(torch.OptionalType.ofTensor())
        biases = [] if bias is None else [absent, absent, bias]
        mixed: torch.Value = add("com.microsoft::MultiHeadAttention", query, key, value, *biases, num_heads_i=heads)
        return mixed.setType(query.type())


class Rotation(torch.autograd.Function):
    @staticmethod
    def forward(_: object, heads: Tensor, *__: Tensor) -> Tensor:
        return heads.clone()

    @staticmethod
    def symbolic(graph: torch.Graph, heads: torch.Value, *positions_cos_sin: torch.Value) -> torch.Value:
        add: Any = graph.op  # type: ignore[attr-defined]
        turned: torch.Value = add("com.microsoft::RotaryEmbedding", heads, *positions_cos_sin)
        return turned.setType(heads.type())


attend: Any = Attention.apply
rotate: Any = Rotation.apply


class MPNet(torch.nn.Module):
    def __init__(self, model: torch.nn.Module, tokens: int) -> None:
        super().__init__()
        self.model: Any = model
        self.bias = self.model.encoder.compute_position_bias(torch.zeros(1, tokens)).detach()

    def forward(self, input_ids: Tensor) -> Tensor:
        states: Tensor = self.model.embeddings(input_ids)
        for layer in self.model.encoder.layer:
            own = layer.attention.attn
            mixed = attend(own.q(states), own.k(states), own.v(states), self.bias, own.num_attention_heads)
            states = layer.attention.LayerNorm(own.o(mixed) + states)
            states = layer.output(layer.intermediate(states), states)
        return states


class ModernBERT(torch.nn.Module):
    def __init__(self, model: torch.nn.Module, tokens: int) -> None:
        super().__init__()
        self.model: Any = model
        self.positions = torch.arange(tokens)[None]
        hidden = (self.positions - self.positions.T).abs() > self.model.config.sliding_window
        self.biases = {"sliding_attention": torch.where(hidden, -1e30, 0.0)[None, None], "full_attention": None}
        self.angles = {
            kind: [
                part[0].chunk(2, -1)[0].clone() for part in self.model.rotary_emb(torch.zeros(1), self.positions, kind)
            ]
            for kind in self.biases
        }

    def forward(self, input_ids: Tensor) -> Tensor:
        states: Tensor = self.model.embeddings(input_ids)
        for layer in self.model.layers:
            kind = layer.attention_type
            query, key, value = layer.attn.Wqkv(layer.attn_norm(states)).split(self.model.config.hidden_size, -1)
            query, key = (rotate(part, self.positions, *self.angles[kind]) for part in (query, key))
            mixed = attend(query, key, value, self.biases[kind], self.model.config.num_attention_heads)
            states = states + layer.attn.Wo(mixed)
            states = states + layer.mlp(layer.mlp_norm(states))
        states = self.model.final_norm(states)
        return states


NETWORKS = {"mpnet": MPNet, "modernbert": ModernBERT}
