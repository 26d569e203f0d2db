"""Forward passes without PyTorch, so that a saved network loads and answers at once.

Each row is computed by itself in a fixed order, so a batch gives the very same bits as one scan
at a time. Weights are (inputs, outputs).
"""

import numpy as np
from numpy.typing import NDArray

from radiosim.common.kernels import inline, kernel

from .readings import Floats

Singles = NDArray[np.float32]
_ONE, _TWO = np.float32(1), np.float32(2)


@inline
def _accumulate(inputs: Floats, weights: Floats, sums: Floats) -> None:
    for i in range(len(inputs)):
        # Most access points are unheard, and most rectified units are off.
        value = inputs[i]
        if value != 0:
            for j in range(len(sums)):
                sums[j] += value * weights[i, j]


@inline
def _sigmoid(value: np.float32) -> np.float32:
    return _ONE / (_ONE + np.exp(-value))


@inline
def _tanh(value: np.float32) -> np.float32:
    """Several times faster than the C library's."""
    return _TWO * _sigmoid(_TWO * value) - _ONE


@kernel
def dense(inputs: Floats, weights: Floats, bias: Floats) -> Floats:
    """`inputs @ weights + bias`."""
    outputs = np.empty((len(inputs), len(bias)), weights.dtype)
    for row in range(len(inputs)):
        for j in range(len(bias)):
            outputs[row, j] = bias[j]
        _accumulate(inputs[row], weights, outputs[row])
    return outputs


@kernel
def lstm_states(drive: Singles, weights: Singles) -> Singles:
    """Hidden states (scans, steps, hidden) from each step's input to the gates.

    `drive` is (scans, steps, 4 * hidden), in PyTorch's order: input, forget, cell, output.
    It is overwritten.
    """
    scans, steps, size = len(drive), drive.shape[1], len(weights)
    states = np.empty((scans, steps, size), np.float32)
    for row in range(scans):
        cell = np.zeros(size, np.float32)
        for step in range(steps):
            gates = drive[row, step]
            if step:
                _accumulate(states[row, step - 1], weights, gates)
            for j in range(size):
                cell[j] *= _sigmoid(gates[size + j])
                cell[j] += _sigmoid(gates[j]) * _tanh(gates[2 * size + j])
                states[row, step, j] = _sigmoid(gates[3 * size + j]) * _tanh(cell[j])
    return states


@kernel
def tanh_states(
    drive: Singles, weights: Singles, previous: Singles, fresh: NDArray[np.bool_]
) -> Singles:
    """Hidden states (scans, hidden) along a walk, written over `drive`.

    A scan marked `fresh` starts from an empty state.
    """
    for row in range(len(drive)):
        if not fresh[row]:
            _accumulate(drive[row - 1] if row else previous, weights, drive[row])
        for j in range(len(weights)):
            drive[row, j] = _tanh(drive[row, j])
    return drive
