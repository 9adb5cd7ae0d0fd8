"""T5, FLAN-T5 and BART, with the condition added after every layer norm of the decoder.

A condition that enters only at the decoder's input is drowned by the pretrained residual stream, and goes unused.
"""

from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import torch
import torch.nn.functional as F
import transformers
from torch import Tensor, nn

from ..configuration_pcmorl import PCMORLConfig
from ..layers import ZeroLinear, masked_mean
from .families import FAMILIES, Family
from .interface import Backbone, DecoderState, Memory
from .projections import (
    Linear,
    Projection,
    Projector,
    Watch,
    int8,
    laid_out,
    packed,
    plain,
    projector_for,
    screened,
    weights_of,
)
from .stack import CachedState, Norm, Sources, Stack, tokens_read

_LORA_SCALE = 2


class Parts(NamedTuple):
    encoder: Stack
    decoder: Stack
    head: Projection


# Each backbone's weights as they are laid out for search. Kept apart, so that a model can still be copied or pickled.
_COPIES: WeakKeyDictionary[nn.Module, dict[Projector, tuple[Watch, dict[str, Any]]]] = WeakKeyDictionary()


@dataclass
class PretrainedMemory(Memory):
    sources: Sources
    parts: Parts  # the form of the weights that wrote it, and will read it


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

    def embed(self, tokens: Tensor) -> Tensor:
        # A tied head's dense gradient takes a sparse one in, which spares filling and adding a whole table.
        table, is_sparse = self.embedding, self.head is None and tokens.is_cpu
        return F.embedding(tokens, table.weight, table.padding_idx, sparse=is_sparse) * getattr(table, "embed_scale", 1)

    @property
    def output(self) -> Linear:
        return Linear(self.embedding.weight if self.head is None else self.head, self.head_bias)  # type: ignore[arg-type]


class Pretrained(Backbone[PretrainedMemory]):
    def __init__(self, config: PCMORLConfig, condition_size: int) -> None:
        super().__init__()
        saved = dict(config.backbone_config or {})
        family = FAMILIES[saved["model_type"]]
        own = transformers.AutoConfig.for_model(**saved)
        model = transformers.AutoModelForSeq2SeqLM.from_config(own, dtype=torch.get_default_dtype())
        self.network = Network(model, config.tie_word_embeddings)
        family.fuse(self.network)
        if config.lora_rank:
            from peft import LoraConfig, inject_adapter_in_model

            linears = [name for name, module in self.network.named_modules() if isinstance(module, nn.Linear)]
            adapter = LoraConfig(r=config.lora_rank, lora_alpha=_LORA_SCALE * config.lora_rank, target_modules=linears)
            inject_adapter_in_model(adapter, self.network)
        self.reader, self.writer = family(self.network.encoder), family(self.network.decoder)
        self.dropout = nn.Dropout(config.dropout)
        self._norms = [norm for block in self.writer.blocks for norm in self.writer.norms(block)]
        self.steering = ZeroLinear(condition_size, len(self._norms) * config.hidden_size) if condition_size else None

    def embed(self, tokens: Tensor) -> Tensor:
        embedded = self.network.embed(tokens).detach()
        return F.layer_norm(embedded, embedded.shape[-1:])

    def encode(self, inputs: Tensor, mask: Tensor) -> PretrainedMemory:
        stacks = self._stack(self.reader, plain), self._stack(self.writer, plain)
        return self._encode(inputs, mask, Parts(*stacks, plain(self.network.output)))

    def encode_for_search(self, inputs: Tensor, mask: Tensor, precision: str) -> PretrainedMemory:
        project = projector_for(self.network.embedding.weight, precision)
        if project is plain:
            return self.encode(inputs, mask)
        weights, kept = weights_of(self), _COPIES.setdefault(self, {})
        if project not in kept or not kept[project][0].holds(weights):
            kept[project] = Watch(weights), {}
        copies = kept[project][1]
        uncopied: dict[str, Any] = {"head": plain(self.network.output)} if precision == "exact" else {}
        makers: dict[str, Any] = {  # the slowest first
            "head": partial(screened if project is packed else project, self.network.output),
            "decoder": partial(self._stack, self.writer, project),
            "encoder": partial(self._stack, self.reader, project),
        }
        copies |= laid_out({name: make for name, make in makers.items() if name not in copies | uncopied})
        return self._encode(inputs, mask, Parts(**copies | uncopied))

    def _stack(self, half: Family, project: Projector) -> Stack:
        width = self.network.embedding.embedding_dim
        shifts = dict(zip(self._norms, self.steering.weight.split(width), strict=True)) if self.steering else {}
        layers = [half.layer(block, project, lambda norm: Norm(norm, shifts.get(norm))) for block in half.blocks]
        return Stack(layers, half.last_norm, self.dropout, project is int8)

    def _encode(self, inputs: Tensor, mask: Tensor, parts: Parts) -> PretrainedMemory:
        items, bias = self.reader.enter(self.network.embed(inputs), inputs[:, :0])
        encoded, layout = parts.encoder.encode(self.dropout(items), mask, bias)
        summary = F.layer_norm(masked_mean(layout.pad(encoded), mask), encoded.shape[-1:])
        return PretrainedMemory(summary, mask, parts.decoder.remember(encoded, layout), parts)

    def start(self, memory: PretrainedMemory, inputs: Tensor) -> DecoderState:
        return CachedState.empty(inputs)

    def decode(
        self,
        tokens: Tensor,
        state: DecoderState,
        memory: PretrainedMemory,
        condition: Tensor,
        mask: Tensor | None = None,
    ) -> tuple[Tensor, DecoderState]:
        wanted, past, decoder = tokens.shape[1], tokens_read(state), memory.parts.decoder
        if not past and self.writer.primer is not None:
            tokens = F.pad(tokens, (1, 0), value=self.writer.primer)
            mask = None if mask is None else F.pad(mask, (1, 0), value=True)
        if decoder.is_invariant:  # its last bits depend on the batch that it was computed in
            condition = condition.bfloat16().float()
        items, bias = self.writer.enter(self.network.embed(tokens), state.tensors[0])
        hidden, state = decoder.decode(self.dropout(items), mask, bias, state, memory.sources, condition)
        return hidden[:, -wanted:], state

    def logits(
        self, hidden: Tensor, state: DecoderState, memory: PretrainedMemory, mask: Tensor | None = None
    ) -> Tensor:
        return self.head(hidden.flatten(0, 1) if mask is None else hidden[mask], memory)

    def head(self, hidden: Tensor, memory: PretrainedMemory) -> Tensor:
        return memory.parts.head(hidden * self.writer.output_scale)

    def head_at(self, hidden: Tensor, tokens: Tensor) -> Tensor:
        """The logits of (rows, count) tokens alone, in the model's own precision."""
        return self.network.output.at(hidden * self.writer.output_scale, tokens)
