"""`generate` and the pipeline, beside transformers and CTranslate2."""

import tempfile
from functools import partial

import ctranslate2
import torch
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


def over(work, batches):
    return lambda: [text for batch in batches for text in work(batch)]


def likeness(ours, theirs):
    lengths = {"words": ours, "peer_words": theirs}
    return {name: sum(len(text.split()) for text in texts) / len(texts) for name, texts in lengths.items()} | {
        "same_share": sum(map(str.__eq__, ours, theirs)) / len(ours)
    }


def generate_cases(folder, sources):
    tokenizer, model = AutoTokenizer.from_pretrained(folder), hf_pcmorl.PCMORLModel.from_pretrained(folder)
    # Every row then writes the peers' text, and still does all of its work.
    model.backbone.steering.weight.data.zero_()
    stocks = {kind: stock_model(model, attn_implementation=kind) for kind in ("sdpa", "eager")}

    def on_texts(generate, **options):
        def work(texts):
            batch = tokenizer(texts, padding=True, return_tensors="pt")
            return tokenizer.batch_decode(generate(batch, max_new_tokens=MOST_TOKENS, **options), True)

        return work

    def translate(translator, options, texts):
        tokens = list(map(tokenizer.convert_ids_to_tokens, tokenizer(texts)["input_ids"]))
        results = translator.translate_batch(
            tokens, beam_size=K, num_hypotheses=K, length_penalty=0, max_decoding_length=MOST_TOKENS, **options
        )
        return [tokenizer.convert_tokens_to_string(own) for result in results for own in result.hypotheses]

    with tempfile.TemporaryDirectory() as scratch:
        for part in (stocks["sdpa"], tokenizer):
            part.save_pretrained(scratch)
        ctranslate2.converters.TransformersConverter(scratch).convert(f"{scratch}/converted", quantization="int8")
        load, threads = partial(ctranslate2.Translator, f"{scratch}/converted"), torch.get_num_threads()
        translators = {
            "one batch": partial(translate, load(intra_threads=threads), {}),
            "a batch a thread": partial(
                translate, load(inter_threads=threads, intra_threads=1), {"max_batch_size": 32 // threads}
            ),
        }

    ours = partial(on_texts, lambda batch, **options: model.generate(**batch, group_size=K, seed=0, **options))
    for size, batches in (("1 input", [[text] for text in sources[:8]]), ("32 inputs", [sources[8:40]])):
        for search, options in (("greedy", {}), (f"{BEAMS} beams", {"num_beams": BEAMS, "length_penalty": 0.0})):
            peers = {
                kind: over(on_texts(partial(stock_rows, stock, copies=K), **options), batches)
                for kind, stock in stocks.items()
            }
            own = over(ours(**options), batches)
            yield Case(f"generate, {search}, {size}", own, "transformers", peers, 3, likeness)
        peers = {label: over(work, batches) for label, work in translators.items()}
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

    for dtype in ("bfloat16", "float32"):
        stock = stock_model(weights, dtype=dtype)
        for size, batches in (("1 input", [[text] for text in sources[:3]]), ("16 inputs", [sources[8:24]])):
            ours = over(lambda texts: [text for group in pipe(texts) for text in group], batches)
            peers = {"": over(partial(beam, stock), batches)}
            yield Case(f"pipeline, {size}", ours, f"transformers {dtype}, 5-best beam", peers, 2, likeness)
