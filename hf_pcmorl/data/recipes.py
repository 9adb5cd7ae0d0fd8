"""A recipe as a row: its title and ingredients as the lines of one source, and its directions as one reference."""

from collections.abc import Iterable, Mapping
from typing import Any

from ..errors import InputError
from .columns import id_of, texts_of
from .records import Record
from .rows import Data, Row

DIRECTION_KEYS = ("direction", "instruction", "step")


def is_recipe(record: Record) -> bool:
    return "title" in record.cells and "ingredients" in record.cells


def recipe_source(recipe: Record | Mapping[str, Any], place: str = "") -> str:
    record = recipe if isinstance(recipe, Record) else Record.of(dict(recipe), place)
    if not is_recipe(record) or not any(title := texts_of(record, ("title",), "titles")):
        raise InputError(f"{record.place}: a recipe needs a title and ingredients")
    ingredients = [line for text in texts_of(record, ("ingredients",), "ingredients") for line in text.splitlines()]
    return "\n".join(filter(None, (" ".join(line.split()) for line in [" ".join(title), *ingredients])))


def recipe_rows(records: Iterable[Record], direction_keys: tuple[str, ...], needs_directions: bool) -> Data:
    data = Data([], [], are_recipes=True)
    for record in records:
        has_column = any(column.startswith(direction_keys) for column in record.cells)
        steps = texts_of(record, direction_keys, "directions") if has_column or needs_directions else []
        directions = " ".join(" ".join(steps).split())
        if needs_directions and not directions:
            raise InputError(f"{record.place}: the directions are empty")
        data.rows.append(Row(recipe_source(record), [directions] if directions else []))
        data.ids.append(id_of(record) or str(len(data.rows)))
    return data
