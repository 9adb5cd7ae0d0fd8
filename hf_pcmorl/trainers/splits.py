"""A run's training and validation rows."""

from typing import NamedTuple

from ..data.readers import read_rows, rows_from
from ..data.rows import Row, hold_out, seeded_subset
from ..data.tables import dataset_records
from ..errors import InputError
from .arguments import TrainingArguments

_MOST_HELD_OUT = 0.1


class Splits(NamedTuple):
    train: list[Row]
    validation: list[Row]
    train_numbers: list[int]  # each training row's place among the rows that were read, from 1


def read_splits(arguments: TrainingArguments) -> Splits:
    """Validation rows come from their file, else from the data set's own split, else out of the training rows."""
    reading = (arguments.source_column, arguments.references_column, arguments.needs_references)
    validation = read_rows(arguments.validation_file, *reading) if arguments.validation_file else None
    if (name := arguments.dataset_name) is None:
        train = read_rows(str(arguments.train_file), *reading)
    else:
        splits = dataset_records(name, arguments.dataset_config_name)
        if "train" not in splits:
            raise InputError(f"{name} has no train split, only {', '.join(splits)}")
        train = rows_from(name, splits["train"], *reading)
        if validation is None and "validation" in splits:
            validation = rows_from(name, splits["validation"], *reading)
    numbers = {id(row): number for number, row in enumerate(train, 1)}
    # Always the same seed, so that RL is not validated on rows that its MLE start was trained on.
    if validation is None:
        size = min(arguments.max_validation_rows, max(2, int(_MOST_HELD_OUT * len(train))))
        train, validation = hold_out(train, size, seed=0)
    else:
        validation = seeded_subset(validation, arguments.max_validation_rows, seed=0)
    return Splits(train, validation, [numbers[id(row)] for row in train])
