"""T5, FLAN-T5 and BART, with the condition added after every layer norm of the decoder.

A condition that enters only at the decoder's input is drowned by the pretrained residual stream, and goes unused.
"""

from dataclasses import dataclass
from typing import Any

import torch
import torch.nn.functional as F
import transformers
from torch import Tensor, nn

from ..configuration_pcmorl import PCMORLConfig
from ..layers import ZeroLinear, masked_mean
from .attention import Seating, attend_to_past, attend_to_source, causal_bias
from .families import FAMILIES
from .interface import Backbone, DecoderState, Memory

_LORA_SCALE = 2


@dataclass
class PretrainedMemory(Memory):
    sources: list[tuple[Tensor, Tensor]]  # each decoder layer's keys and values, (inputs, heads, S, head width)


class Network(nn.Module):
    """The pretrained weights, each held once, so that nothing needs tying when they are loaded."""

    def __init__(self, model: Any, is_tied: bool) -> None:
        super().__init__()
        self.encoder, self.decoder = model.get_encoder(), model.get_decoder()
        self.embedding = self.decoder.embed_tokens
        self.encoder.embed_tokens = self.decoder.embed_tokens = None
        self.head = None if is_tied else model.lm_head.weight
        bias = getattr(model, "final_logits_bias", None)
        self.register_buffer("head_bias", None if bias is None else bias[0])


class Pretrained(Backbone[PretrainedMemory]):
    def __init__(self, config: PCMORLConfig, condition_size: int) -> None:
        super().__init__()
        saved = dict(config.backbone_config or {})
        family = FAMILIES[saved["model_type"]]
        own = transformers.AutoConfig.for_model(**saved | dict.fromkeys(family.dropout_fields, config.dropout))
        model = transformers.AutoModelForSeq2SeqLM.from_config(own, dtype=torch.get_default_dtype())
        self.network = Network(model, config.tie_word_embeddings)
        family.fuse(self.network)
        if config.lora_rank:
            from peft import LoraConfig, inject_adapter_in_model

            linears = [name for name, module in self.network.named_modules() if isinstance(module, nn.Linear)]
            adapter = LoraConfig(r=config.lora_rank, lora_alpha=_LORA_SCALE * config.lora_rank, target_modules=linears)
            inject_adapter_in_model(adapter, self.network)
        self.family = family(self.network.decoder)
        self.dropout = nn.Dropout(config.dropout)
        norms = 3 * len(self.family.layers())
        self.steering = ZeroLinear(condition_size, norms * config.hidden_size) if condition_size else None

    def embed(self, tokens: Tensor) -> Tensor:
        embedded = self.network.embedding(tokens).detach()
        return F.layer_norm(embedded, embedded.shape[-1:])

    def encode(self, inputs: Tensor, mask: Tensor) -> PretrainedMemory:
        items = self.network.encoder(inputs_embeds=self.network.embedding(inputs), attention_mask=mask)[0]
        summary = F.layer_norm(masked_mean(items, mask), items.shape[-1:])
        sources = [layer.cross_attention.keys_and_values(items) for layer in self.family.layers()]
        return PretrainedMemory(summary, mask, sources)

    def start(self, memory: PretrainedMemory, inputs: Tensor) -> DecoderState:
        return DecoderState(inputs, ())

    def decode(
        self, tokens: Tensor, state: DecoderState, memory: PretrainedMemory, condition: Tensor
    ) -> tuple[Tensor, DecoderState]:
        family, wanted = self.family, tokens.shape[1]
        past = state.tensors[0].shape[2] if state.tensors else 0
        if not past and family.primer is not None:
            tokens = F.pad(tokens, (1, 0), value=family.primer)
        hidden, position_bias = family.enter(self.network.embedding(tokens), past)
        hidden = self.dropout(hidden)
        bias = causal_bias(hidden, past) + position_bias
        seating = Seating.of(state.inputs, len(memory.mask))
        shifts = iter(self.steering(condition)[:, None].split(hidden.shape[-1], -1)) if self.steering else None

        def steered(norm: Any, items: Tensor) -> Tensor:
            # Times the norm's own gain, a shift has one scale in every layer and family.
            return norm(items) if shifts is None else norm(items) + next(shifts) * norm.weight

        cache: list[Tensor] = []
        for number, (layer, source) in enumerate(zip(family.layers(), memory.sources, strict=True)):
            for part, norm in enumerate(layer.norms):
                items = steered(norm, hidden) if family.norm_first else hidden
                if part == 0:
                    own = state.tensors[2 * number : 2 * number + 2]
                    update, seen = attend_to_past(layer.self_attention, items, own, bias)
                    cache += seen
                elif part == 1:
                    update = attend_to_source(layer.cross_attention, items, *source, memory.mask, seating)
                else:
                    update = layer.feed_forward(items)
                hidden = hidden + self.dropout(update)
                hidden = hidden if family.norm_first else steered(norm, hidden)
        return family.leave(hidden[:, -wanted:]), DecoderState(state.inputs, tuple(cache))

    def logits(
        self, hidden: Tensor, state: DecoderState, memory: PretrainedMemory, mask: Tensor | None = None
    ) -> Tensor:
        network: Any = self.network
        weight = network.embedding.weight if network.head is None else network.head
        return F.linear(hidden.flatten(0, 1) if mask is None else hidden[mask], weight, network.head_bias)
