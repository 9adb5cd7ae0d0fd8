"""Attention, layer norms and rounding for a processor, without gradients.

Each token is computed on its own, so its result is the same to the last bit in any batch. int8 needs that: its
rounding would blow a difference in the last bit up into another text.
"""

import numpy as np
from numba import njit

_kernel = njit(cache=True, nogil=True, fastmath={"reassoc", "contract", "nsz"}, error_model="numpy")


@_kernel
def attend(
    queries: np.ndarray,
    bank: np.ndarray,
    places: np.ndarray,
    positions: np.ndarray,
    bias: np.ndarray,
    heads: int,
    scale: float,
) -> np.ndarray:
    """`attention.attend`, reading keys and values where they lie. `bias` has no heads if there is none."""
    width, length = bank.shape[1] // 2, max(1, bias.shape[1])
    size = np.uint64(width // heads)  # unsigned indices need no check for wrapping, so their loops vectorise
    attended = np.zeros((len(queries), width), np.float32)
    seen, weights = np.empty(places.shape[1], np.int64), np.empty((heads, places.shape[1]), np.float32)
    for token, position in enumerate(positions):
        query, result, count = queries[token], attended[token], 0
        row, column = divmod(position, length)
        for at, place in enumerate(places[row]):
            if place < 0 or len(bias) and bias[0, column, at] == -np.inf:
                continue
            key = bank[place]
            for head in range(heads):
                product, first = np.float32(0), np.uint64(head) * size
                for unit in range(first, first + size):
                    product += query[unit] * key[unit]
                weights[head, count] = product * scale + (bias[head % len(bias), column, at] if len(bias) else 0)
            seen[count] = place
            count += 1
        for head in range(heads):
            own = weights[head, :count]
            most, total = own.max(), np.float32(0)
            for at in range(count):
                own[at] = np.exp(max(own[at] - most, np.float32(-60)))  # subnormal numbers are slow
                total += own[at]
            own /= total
        for at in range(count):
            value = bank[seen[at], width:]
            for head in range(heads):
                weight, first = weights[head, at], np.uint64(head) * size
                for unit in range(first, first + size):
                    result[unit] += weight * value[unit]
    return attended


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
