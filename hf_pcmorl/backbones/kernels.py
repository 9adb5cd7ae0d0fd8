"""Attention, layer norms and rounding for a processor, without gradients.

Each token is computed on its own, so its result is the same to the last bit in any batch. int8 needs that: its
rounding would blow a difference in the last bit up into another text.
"""

from functools import cache
from typing import Any

import numpy as np
from numba import njit

_kernel = njit(cache=True, nogil=True, fastmath={"reassoc", "contract", "nsz"}, error_model="numpy")


@cache
def attention_kernel(size: int) -> Any:
    """`attention.attend` for heads of one size, whose loops are then unrolled. It reads keys where they lie."""

    def attend(
        queries: np.ndarray, bank: np.ndarray, places: np.ndarray, positions: np.ndarray, bias: np.ndarray, scale: float
    ) -> np.ndarray:
        heads, length = bank.shape[1] // (2 * size), max(1, bias.shape[1])  # an empty `bias` is none
        split, pairs = queries.reshape(len(queries), heads, size), bank.reshape(len(bank), 2, heads, size)
        attended = np.zeros_like(split)
        seen, weights = np.empty(places.shape[1], np.uint64), np.empty((places.shape[1], heads), np.float32)
        for token in range(len(positions)):
            row, column, count = positions[token] // length, positions[token] % length, 0
            for at in range(places.shape[1]):
                if places[row, at] < 0 or len(bias) and bias[0, column, at] == -np.inf:
                    continue
                seen[count] = place = np.uint64(places[row, at])
                for head in range(heads):
                    product = np.float32(0)
                    for unit in range(size):
                        product += split[token, head, unit] * pairs[place, 0, head, unit]
                    weights[count, head] = product * np.float32(scale)
                    if len(bias):
                        weights[count, head] += bias[min(head, len(bias) - 1), column, at]
                count += 1
            for head in range(heads):
                most, total = weights[0, head], np.float32(0)
                for at in range(count):
                    most = max(most, weights[at, head])
                for at in range(count):
                    weights[at, head] = np.exp(max(weights[at, head] - most, np.float32(-60)))  # no subnormal numbers
                    total += weights[at, head]
                for at in range(count):
                    weight, place = weights[at, head] / total, seen[at]
                    for unit in range(size):
                        attended[token, head, unit] += weight * pairs[place, 1, head, unit]
        return attended.reshape(queries.shape)

    # numba names cached code by this and a count of its process's own, so sizes from two runs would collide.
    attend.__qualname__ += f"_{size}"
    return _kernel(attend)


@_kernel
def normalize(
    hidden: np.ndarray, gain: np.ndarray, bias: np.ndarray, epsilon: float, condition: np.ndarray, steering: np.ndarray
) -> np.ndarray:
    """`stack.Norm`. With an empty `bias` it is an RMS norm, which does not centre."""
    normed, width = np.empty_like(hidden), hidden.shape[1]
    for token in range(len(hidden)):
        own, result, mean, squares = hidden[token], normed[token], np.float32(0), np.float32(0)
        if len(bias):
            mean = np.float32(own.sum() / width)
        for unit in range(width):
            squares += (own[unit] - mean) ** 2
        factor = np.float32(1 / np.sqrt(squares / width + epsilon))
        for unit in range(width):
            result[unit] = (own[unit] - mean) * factor
        for at in range(len(steering)):
            amount, direction = condition[token, at], steering[at]
            for unit in range(width):
                result[unit] += amount * direction[unit]
        for unit in range(width):
            result[unit] *= gain[unit]
        for unit in range(len(bias)):
            result[unit] += bias[unit]
    return normed


@_kernel
def quantize(rows: np.ndarray, levels: int, whole: np.ndarray) -> np.ndarray:
    """Round each row to whole numbers up to ±`levels`, into `whole`. Returns the (rows, 1) sizes of a level."""
    scales, bits = np.empty((len(rows), 1), np.float32), rows.view(np.int32)
    for row in range(len(rows)):
        largest = np.int32(0)
        for unit in range(rows.shape[1]):  # sizes rank as their bits do, and only that loop vectorises
            largest = max(largest, np.int32(bits[row, unit] & 0x7FFFFFFF))
        scales[row, 0] = max(float(np.int32(largest).view(np.float32)), 1e-30) / levels
        factor = np.float32(1 / scales[row, 0])
        for unit in range(rows.shape[1]):
            whole[row, unit] = np.rint(rows[row, unit] * factor)
    return scales
