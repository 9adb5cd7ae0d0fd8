"""Made-up recipes whose steps come in one order, which a tiny teacher can learn in seconds."""

import json
import random

FOODS = ["beans", "rice", "carrots", "lentils", "onions", "peppers", "leeks", "noodles"]
STEPS = ["Wash the {}.", "Chop the {}.", "Boil the {}.", "Drain the {}.", "Salt the {}.", "Serve the {}."]


def recipes(count, seed):
    chance = random.Random(seed)
    for _ in range(count):
        foods, steps = chance.sample(FOODS, 2), sorted(chance.sample(range(len(STEPS)), chance.randint(4, 6)))
        directions = [STEPS[at].format(chance.choice(foods)) for at in steps]
        yield {"title": "Stew", "ingredients": [f"1 cup {food}" for food in foods], "directions": directions}


def save_recipes(path):
    path.write_text("".join(json.dumps(recipe) + "\n" for recipe in recipes(400, 0)))
    return path
