"""`generate` and the pipeline, beside transformers and CTranslate2."""

import tempfile
from concurrent.futures import ProcessPoolExecutor
from functools import cache, partial
from multiprocessing import get_context
from unittest.mock import patch

import ctranslate2
import torch
from speed_ctranslate import translate
from timing import Case
from transformers import AutoModelForSeq2SeqLM, AutoTokenizer
from transformers.modeling_outputs import BaseModelOutput

import hf_pcmorl
from hf_pcmorl.backbones.weights import lora_layers

K, BEAMS, MOST_TOKENS = 5, 3, 48


def stock_model(model, **options):
    """A transformers model with the weights of ours, less the layers that read the latent."""
    stock = AutoModelForSeq2SeqLM.from_pretrained(model.config.backbone_name_or_path, **options)
    for layer in lora_layers(model):
        layer.merged or layer.merge()
    own = {name.replace(".base_layer", ""): value for name, value in model.backbone.network.state_dict().items()}
    stock.load_state_dict(own | {"shared.weight": own["embedding.weight"]}, strict=False)
    return stock


def stock_rows(stock, batch, copies, **options):
    """transformers' `generate` for several rows an input, which it encodes once."""
    with torch.inference_mode():
        encoded = stock.get_encoder()(**batch)[0].repeat_interleave(copies, 0)
        mask = batch["attention_mask"].repeat_interleave(copies, 0)
        return stock.generate(encoder_outputs=BaseModelOutput(encoded), attention_mask=mask, **options)


@cache
def known_conditions(model, input_ids):
    """Those that our `generate` draws for a batch."""
    with patch.object(model, "stepper", wraps=model.stepper) as stepper:
        model.generate(torch.tensor(input_ids), group_size=K, seed=0, max_new_tokens=1)
    return stepper.call_args.args[1].flatten(0, 1)


def over(work, batches):
    return lambda: [text for batch in batches for text in work(batch)]


def likeness(ours, theirs):
    lengths = {"words": ours, "peer_words": theirs}
    return {name: sum(len(text.split()) for text in texts) / len(texts) for name, texts in lengths.items()} | {
        "same_share": sum(map(str.__eq__, ours, theirs)) / len(ours)
    }


def generate_cases(folder, sources):
    tokenizer, model = AutoTokenizer.from_pretrained(folder), hf_pcmorl.PCMORLModel.from_pretrained(folder)
    stocks = {kind: stock_model(model, attn_implementation=kind) for kind in ("sdpa", "eager")}

    shifts = {}
    for stock in stocks.values():  # so that it writes our texts, for one addition at each norm
        norms = [block.layer_norm for layer in stock.decoder.block for block in layer.layer]
        for at, norm in enumerate(norms):
            norm.register_forward_hook(lambda norm, _, normed, at=at: normed + shifts[at])

    @torch.no_grad()
    def steered_rows(stock, batch, **options):
        conditions = known_conditions(model, tuple(map(tuple, batch["input_ids"].tolist())))
        own = model.backbone.steering(conditions.repeat_interleave(options.get("num_beams", 1), 0))[:, None]
        shifts.update(enumerate(map(torch.mul, own.chunk(len(norms), -1), (norm.weight for norm in norms))))
        forbidden = [tokenizer.pad_token_id, *model.generation_config.suppress_tokens]
        return stock_rows(stock, batch, K, suppress_tokens=forbidden, **options)

    def on_texts(generate, **options):
        def work(texts):
            batch = tokenizer(texts, padding=True, return_tensors="pt")
            return tokenizer.batch_decode(generate(batch, max_new_tokens=MOST_TOKENS, **options), True)

        return work

    ours = partial(on_texts, lambda batch, **options: model.generate(**batch, group_size=K, seed=0, **options))
    sizes = {"1 input": [[text] for text in sources[:8]], "32 inputs": [sources[8:40]]}
    for search, options in (("greedy", {}), (f"{BEAMS} beams", {"num_beams": BEAMS, "length_penalty": 0.0})):
        for size, batches in sizes.items():
            peers = {
                kind: over(on_texts(partial(steered_rows, stock), **options), batches) for kind, stock in stocks.items()
            }
            yield Case(
                f"generate, {search}, {size}",
                over(ours(**options), batches),
                "transformers",
                peers,
                2 if options else 3,
                likeness,
            )

    with tempfile.TemporaryDirectory() as scratch, ProcessPoolExecutor(1, get_context("spawn")) as apart:
        for part in (stock_model(model), AutoTokenizer.from_pretrained(folder)):
            part.save_pretrained(scratch)
        converted, threads = f"{scratch}/converted", torch.get_num_threads()
        ctranslate2.converters.TransformersConverter(scratch).convert(converted, quantization="int8")
        search = {"beam_size": K, "num_hypotheses": K, "length_penalty": 0, "max_decoding_length": MOST_TOKENS}

        def theirs(workers, batches):
            return apart.submit(translate, converted, workers, threads, batches, **search).result()

        for size, batches in sizes.items():
            peers = {"one batch": partial(theirs, 1, batches), "a batch a thread": partial(theirs, threads, batches)}
            own = over(ours(precision="int8"), batches)
            yield Case(f"generate, greedy, int8, {size}", own, "CTranslate2 int8, 5-best beam", peers, 5, likeness)


def pipeline_cases(sources):
    pipe, weights = (
        hf_pcmorl.pipeline(device="cpu", seed=0),
        hf_pcmorl.PCMORLModel.from_pretrained(hf_pcmorl.BUNDLED_FOLDER),
    )

    def beam(stock, texts):
        batch = pipe.tokenizer(texts, padding=True, return_tensors="pt")
        ids = stock.generate(**batch, num_beams=K, num_return_sequences=K, max_new_tokens=MOST_TOKENS)
        return pipe.tokenizer.batch_decode(ids, skip_special_tokens=True)

    def ours(precision, texts):
        return [text for group in pipe(texts, precision=precision) for text in group]

    for precision, dtype in ((None, "bfloat16"), (None, "float32"), ("int8", "float32")):
        stock = stock_model(weights, dtype=dtype)
        for size, batches in (("1 input", [[text] for text in sources[:3]]), ("8 inputs", [sources[8:16]])):
            name, peers = (
                ", ".join(filter(None, ["pipeline", precision, size])),
                {"": over(partial(beam, stock), batches)},
            )
            own = over(partial(ours, precision), batches)
            yield Case(name, own, f"transformers {dtype}, 5-best beam", peers, 2, likeness)
