"""One row with one seed: train its model, and write its outputs for the test inputs."""

import time
import traceback
from contextlib import redirect_stderr, redirect_stdout
from typing import Any, NamedTuple

import torch

from ..errors import BAD_INPUT_STATUS, InputError
from ..machine import machine
from ..paraphrasing import generate_groups
from ..pipelines import pipeline
from ..trainers.checkpoints import OutputFolder, read_state
from ..trainers.launch import TRAINERS
from ..trainers.mle import MLEArguments
from ..trainers.parsing import as_flags, parse_arguments
from ..trainers.rl import RLArguments
from ..trainers.teacher import TeacherArguments
from .folder import TableFolder, write_json
from .plan import Decoding, Fields, Model

_ARGUMENTS: dict[str, Any] = {"mle": MLEArguments, "rl": RLArguments, "teacher": TeacherArguments}


class Job(NamedTuple):
    model: Model
    seed: int
    folder: TableFolder
    data_flags: Fields
    inputs: list[Any]
    decodings: list[Decoding]
    group_size: int

    def __str__(self) -> str:
        return f"{self.model.name}, seed {self.seed}"

    @property
    def flags(self) -> list[str]:
        model, seed, folder = self.model, self.seed, self.folder
        fields: Fields = model.fields | self.data_flags
        fields |= {"seed": seed, "output_dir": folder.model(model.name, seed)}
        if model.start:
            fields["model_name_or_path"] = folder.model(model.start, seed)
        if model.teacher:
            teacher = f"teacher:{folder.model(model.teacher, seed)}"
            fields["rewards"] = [teacher if reward == "teacher" else reward for reward in fields["rewards"]]
        return as_flags(fields)

    def parsed(self) -> tuple[Any, Fields]:
        return parse_arguments(_ARGUMENTS[self.model.stage], self.flags)

    def run(self) -> None:
        """All that it prints goes to the row's log, since other rows run beside it."""
        log = self.folder.log(self.model.name, self.seed)
        log.parent.mkdir(exist_ok=True)
        with log.open("a", buffering=1, encoding="utf-8") as file, redirect_stdout(file), redirect_stderr(file):
            try:
                training = self._train()
                result = {"training": training, "groups": self._generate(training["best_step"])}
            except (Exception, SystemExit) as error:
                if not isinstance(error, SystemExit):  # a trainer has already said why it exits
                    traceback.print_exc()
                elif error.code != BAD_INPUT_STATUS:  # a signal, which is meant for the whole table
                    raise KeyboardInterrupt from None
                cause = log.read_text(encoding="utf-8").strip().rpartition("\n")[2].removeprefix("error: ")
                raise InputError(f"{cause} (see {log})") from None
        write_json(self.folder.outputs(self.model.name, self.seed), result)

    def _train(self) -> dict[str, Any]:
        output = OutputFolder(self.folder.model(self.model.name, self.seed))
        is_resumed, started = bool(output.checkpoints()), time.process_time()
        TRAINERS[self.model.stage](self.flags)
        state = read_state(output.checkpoints()[-1])
        return {
            "seed": self.seed,
            "steps": state.step,
            "best_step": state.best_step,
            "seconds": round(state.seconds),
            "processor_seconds": None if is_resumed else round(time.process_time() - started),
            "threads": torch.get_num_threads(),
            "device": (used := machine())["gpu"] or used["processor"],
        }

    def _generate(self, best_step: int) -> dict[str, list[list[str]]]:
        if not self.decodings:
            return {}
        output = OutputFolder(self.folder.model(self.model.name, self.seed))
        pipe = pipeline(output.path if best_step else output.checkpoints()[-1])  # step 0 is another row's model
        shared: Fields = {"cached": True, "group_size": self.group_size, "seed": self.seed}
        return {
            str(how): generate_groups(pipe.model, pipe.tokenizer, self.inputs, **how._asdict(), **shared).texts
            for how in self.decodings
        }
