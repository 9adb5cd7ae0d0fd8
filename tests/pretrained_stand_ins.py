"""Tiny models with random weights, saved as the published ones are, so that these tests need no download."""

from copy import deepcopy

import torch
import transformers
from safetensors.torch import load_file, save_file
from support import BOS, EOS, PAD
from tokenizers.processors import TemplateProcessing

from hf_pcmorl import PCMORLModel


def save_backbone(family, folder, tokenizer):
    torch.manual_seed(0)
    tokenizer = deepcopy(tokenizer)
    shared = {"vocab_size": len(tokenizer) + 3, "d_model": 16, "pad_token_id": PAD, "eos_token_id": EOS}
    if family == "bart":
        sizes = {"layers": 2, "attention_heads": 2, "ffn_dim": 24}
        halves = {f"{half}_{name}": size for half in ("encoder", "decoder") for name, size in sizes.items()}
        config = transformers.BartConfig(bos_token_id=BOS, decoder_start_token_id=EOS, **shared, **halves)
        template = TemplateProcessing(single="<s> $A </s>", special_tokens=[("<s>", BOS), ("</s>", EOS)])
        tokenizer.backend_tokenizer.post_processor = template
    else:
        flan = {"feed_forward_proj": "gated-gelu", "tie_word_embeddings": False} if family == "flan-t5" else {}
        sizes = {"num_layers": 2, "num_heads": 2, "d_kv": 6, "d_ff": 24}
        config = transformers.T5Config(decoder_start_token_id=PAD, **shared, **sizes, **flan)
    _shaken(transformers.AutoModelForSeq2SeqLM.from_config(config)).save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    weights = load_file(folder / "model.safetensors")
    if family == "flan-t5":
        weights["lm_head.weight"] = 0.3 * torch.randn_like(weights["shared.weight"])
    if family == "bart":
        weights["final_logits_bias"] = torch.randn(1, config.vocab_size)
    save_file({name: value.clone() for name, value in weights.items()}, folder / "model.safetensors", {"format": "pt"})
    return folder


def save_entailment_model(folder, tokenizer):
    torch.manual_seed(0)
    sizes = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 16}
    config = transformers.BertConfig(vocab_size=len(tokenizer), id2label={0: "other", 1: "ENTAILMENT"}, **sizes)
    _shaken(transformers.BertForSequenceClassification(config)).save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return folder


@torch.no_grad()
def _shaken(model):
    """So that no bias is zero and no gain is one."""
    for parameter in model.parameters():
        parameter.add_(0.2 * torch.randn_like(parameter))
    return model


@torch.no_grad()
def tuned(backbone, lora_rank):
    model = PCMORLModel.from_backbone(backbone, lora_rank=lora_rank, condition_on_edit=True).eval()
    for parameter in (parameter for parameter in model.parameters() if parameter.requires_grad):
        parameter.add_(0.05 * torch.randn_like(parameter))
    return model
