"""A run's training and validation rows."""

from pathlib import Path
from typing import NamedTuple

from ..data import readers
from ..data.data_sets import DataSet
from ..data.rows import Row, hold_out, seeded_subset
from .arguments import TrainingArguments

_MOST_HELD_OUT = 0.1


class Splits(NamedTuple):
    train: list[Row]
    validation: list[Row]
    train_numbers: list[int]  # each training row's place among the rows that were read, from 1
    are_recipes: bool


def read_splits(arguments: TrainingArguments, reading: readers.Reading) -> Splits:
    """Validation rows come from their file, else from the data set's own split, else out of the training rows."""
    if (name := arguments.dataset_name) is None:
        name = str(arguments.train_file)
        splits = readers.read_splits(Path(name), reading)
    else:
        own = reading._replace(dataset_config_name=arguments.dataset_config_name)
        splits = readers.data_set_splits(DataSet.spelt(name), own)
    data = readers.take_split(name, splits, reading, "train")
    train, reading = data.rows, reading._replace(task="caption" if data.has_pictures else "paraphrase")
    numbers = {id(row): number for number, row in enumerate(train, 1)}
    # Always the same seed, so that RL is not validated on rows that its MLE start was trained on.
    if arguments.validation_file:
        validation = readers.read_data(arguments.validation_file, reading, "validation").rows
    elif "validation" in splits:
        validation = readers.take_split(name, splits, reading, "validation").rows
        if len(validation) == 1 and len(train) > 2:  # CIDEr cannot score a lone row
            train, validation = train[:-1], [*validation, train[-1]]
    else:
        size = min(arguments.max_validation_rows, max(2, int(_MOST_HELD_OUT * len(train))))
        train, validation = hold_out(train, size, seed=0)
        return Splits(train, validation, [numbers[id(row)] for row in train], data.are_recipes)
    validation = seeded_subset(validation, arguments.max_validation_rows, seed=0)
    return Splits(train, validation, [numbers[id(row)] for row in train], data.are_recipes)
