"""Training steps, beside plain loops on transformers and the processor's matrix-multiply rate."""

import tempfile
import time
from functools import partial
from itertools import count
from pathlib import Path

import numpy as np
import torch
import transformers
from speed_generating import K, stock_model, stock_rows
from speed_scoring import coco_advantages, spaced
from timing import Case
from torch.utils.flop_counter import FlopCounterMode

from hf_pcmorl.data.rows import pairs
from hf_pcmorl.loading import load_model
from hf_pcmorl.trainers.checkpoints import TrainerState
from hf_pcmorl.trainers.hardware import start_accelerator
from hf_pcmorl.trainers.loop import Trainer
from hf_pcmorl.trainers.mle import MLEArguments, MLEObjective
from hf_pcmorl.trainers.parsing import parse_arguments
from hf_pcmorl.trainers.rl import RLArguments, RLObjective
from hf_pcmorl.trainers.start import new_model

CONFIGS = Path(__file__).parents[1] / "training" / "configs"
RATE = 1e-6  # so that both sides' texts stay as they were


def trainer_for(objective, kind, rows, *flags):
    arguments, fields = parse_arguments(kind, ["--output_dir=-", "--train_file=-", f"--learning_rate={RATE}", *flags])
    start = arguments.model_name_or_path
    model, tokenizer = load_model(start) if start else new_model(arguments, fields, rows)
    arguments = arguments.for_model(model.config)
    accelerator = start_accelerator(arguments)
    own = objective(model.to(accelerator.device), tokenizer, rows, arguments)
    return Trainer(accelerator, own, arguments, [], TrainerState({}))


def steps(trainer, number):
    return lambda: [trainer.step() for _ in range(number)]


def mle_cases(folder, rows):
    model, tokenizer = load_model(folder)
    examples = [tokenizer(source, text_target=target) for source, target in pairs(rows, True)]
    for size, number in ((16, 8), (64, 3)):
        ours = trainer_for(MLEObjective, MLEArguments, rows, f"--model_name_or_path={folder}", f"--batch_size={size}")
        stock, seeds = stock_model(model, dropout_rate=0.0), count()

        def theirs(stock=stock, seeds=seeds, size=size, number=number, ours=ours):
            """Seconds from its first step's end to its last's: without set-up, or the longest batch, its first."""
            clock = StepClock()
            with tempfile.TemporaryDirectory() as scratch:
                settings = transformers.Seq2SeqTrainingArguments(
                    scratch,
                    per_device_train_batch_size=size,
                    max_steps=number + 1,
                    learning_rate=RATE,
                    train_sampling_strategy="group_by_length",
                    optim="adamw_torch_fused",
                    bf16=ours.accelerator.mixed_precision == "bf16",
                    use_cpu=not torch.cuda.is_available(),
                    save_strategy="no",
                    disable_tqdm=True,
                    seed=next(seeds),
                )
                collator = transformers.DataCollatorForSeq2Seq(tokenizer, stock)
                trainer = transformers.Seq2SeqTrainer(stock, settings, collator, examples, callbacks=[clock])
                trainer.remove_callback(transformers.PrinterCallback)
                trainer.train()
            return clock

        yield Case(f"MLE on T5, {number} steps of {size}", steps(ours, number), "Seq2SeqTrainer", {"": theirs}, 2)


class StepClock(transformers.TrainerCallback):
    def on_step_end(self, arguments, state, control, **_):
        if state.global_step == 1:
            self.start = time.perf_counter()
        self.own_seconds = time.perf_counter() - self.start


def plain_rl_step(stock, tokenizer, optimizer, rows, arguments):
    """The same loss as ours, with r = 0.5."""
    references = [row.references for row in rows]
    batch = tokenizer([row.source for row in rows], padding=True, return_tensors="pt").to(stock.device)
    write = partial(stock_rows, stock, batch, K, max_new_tokens=2 * batch["input_ids"].shape[1] + 24)
    sampled, greedy = write(do_sample=True, top_k=0, temperature=arguments.temperature)[:, 1:].clone(), write()
    texts = (np.reshape(tokenizer.batch_decode(ids, True), (-1, K)) for ids in (sampled, greedy))
    advantages = torch.tensor(coco_advantages(*map(spaced, [*texts, references])).mean(0), device=stock.device)

    encoded, mask = stock.get_encoder()(**batch)[0], batch["attention_mask"]
    logits = stock(
        encoder_outputs=[encoded.repeat_interleave(K, 0)],
        attention_mask=mask.repeat_interleave(K, 0),
        decoder_input_ids=stock.prepare_decoder_input_ids_from_labels(sampled),
        use_cache=False,
    ).logits.flatten(0, 1)
    losses = torch.nn.functional.cross_entropy(
        logits / arguments.temperature, sampled.flatten(), ignore_index=tokenizer.pad_token_id, reduction="none"
    )
    labels = tokenizer([own[0] for own in references], padding=True, return_tensors="pt")["input_ids"].to(stock.device)
    labels[labels == tokenizer.pad_token_id] = -100
    anchor = stock(encoder_outputs=[encoded], attention_mask=mask, labels=labels, use_cache=False).loss
    policy = (advantages.view(-1, 1) * losses.view(sampled.shape)).sum() / (sampled != tokenizer.pad_token_id).sum()
    (policy + arguments.mle_weight * anchor).backward()
    torch.nn.utils.clip_grad_norm_(stock.parameters(), 1.0)
    optimizer.step()
    optimizer.zero_grad()


def rl_cases(folder, rows):
    for size, number in ((4, 3), (16, 1)):
        ours = trainer_for(RLObjective, RLArguments, rows, f"--model_name_or_path={folder}", f"--batch_size={size}")
        objective, stock = ours.objective, stock_model(ours.objective.model).to(ours.accelerator.device)
        optimizer = torch.optim.AdamW(stock.parameters(), RATE, fused=True)

        def theirs(ours=ours, objective=objective, stock=stock, optimizer=optimizer, number=number):
            """On the batches that we have just had, which are sorted by length."""
            for step in range(ours.state.step - number, ours.state.step):
                with ours.accelerator.autocast():
                    batch = [objective.rows[at] for at in ours.order[step]]
                    plain_rl_step(stock, objective.tokenizer, optimizer, batch, ours.arguments)

        yield Case(f"RL on T5, {number} × {size} inputs", steps(ours, number), "a plain loop", {"": theirs})


def xlan_cases(rows):
    for config, number in (("quick_mle", 8), ("paper_mle", 1)):
        ours = trainer_for(MLEObjective, MLEArguments, rows, f"--config={CONFIGS / config}.yaml")

        def own(ours=ours, number=number):
            ours.state.step = 0  # the same batches, so the same work
            steps(ours, number)()

        with torch.backends.mkldnn.flags(enabled=False), FlopCounterMode(display=False) as counter:
            own()  # oneDNN's LSTM would hide its products
        side, dtype = 2048, torch.bfloat16 if ours.accelerator.mixed_precision == "bf16" else torch.float32
        square = torch.randn(side, side, dtype=dtype, device=ours.accelerator.device)
        tall = square[:1].repeat(counter.get_total_flops() // (2 * side**2), 1)
        peers = {
            "torch": lambda tall=tall, square=square: [part @ square for part in tall.split(2048)],
            "oneDNN": lambda tall=tall, square=square: [
                torch.ops.mkldnn._linear_pointwise(part, square, None, "none", [], "") for part in tall.split(2048)
            ],
        }
        yield Case(f"X-LAN, {config}, {number} × {ours.arguments.batch_size}", own, "its products alone", peers)
