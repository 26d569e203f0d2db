"""The networks in PyTorch, and their training on Lightning. Imported only by `fit`."""

import logging
import math
import signal
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import pytorch_lightning as pl
import torch
from numpy.typing import NDArray
from pytorch_lightning.callbacks import EarlyStopping, LambdaCallback
from pytorch_lightning.plugins.environments import LightningEnvironment
from torch import Tensor, nn
from torch.nn import functional

from radiosim.common.progress import progress

from .layers import Singles

Batch = tuple[Tensor, Tensor]
_FULL_SOFTMAX_PLACES = 512


class Network(pl.LightningModule):
    """A recurrent `encode`, then a softmax over places."""

    recurrent: nn.RNNBase
    output: nn.Linear
    learning_rate: float
    log_inclusion: Tensor
    best_loss = math.inf
    best_state: dict[str, Tensor]

    def encode(self, inputs: Tensor, places: Tensor) -> Batch:
        """Features (examples, width) and the true place of each (examples,)."""
        raise NotImplementedError

    def initialise(self, seed: int) -> None:
        """PyTorch's own scheme, from a generator that no other thread draws on."""
        generator = torch.Generator().manual_seed(seed)
        for layer in self.children():
            width = (
                layer.in_features if isinstance(layer, nn.Linear) else self.recurrent.hidden_size
            )
            for weights in layer.parameters():
                nn.init.uniform_(weights, -(width**-0.5), width**-0.5, generator)

    def training_step(self, batch: Batch) -> Tensor:
        features, places = self.encode(*batch)
        if self.output.out_features <= _FULL_SOFTMAX_PLACES:
            return functional.cross_entropy(self.output(features), places)
        # A softmax over thousands of places would cost most of a step. One over the places in the
        # batch, corrected for each one's chance of being there, estimates the same distribution.
        present, places = places.unique(return_inverse=True)
        bias = self.output.bias[present] - self.log_inclusion[present]
        logits = functional.linear(features, self.output.weight.index_select(0, present), bias)
        return functional.cross_entropy(logits, places)

    def validation_step(self, batch: Batch) -> None:
        features, places = self.encode(*batch)
        loss = functional.cross_entropy(self.output(features), places)
        self.log("loss", loss, batch_size=len(places))

    def on_validation_end(self) -> None:
        if (loss := float(self.trainer.callback_metrics["loss"])) < self.best_loss:
            self.best_loss = loss
            self.best_state = {name: value.clone() for name, value in self.state_dict().items()}

    def configure_optimizers(self) -> Any:
        optimizer = torch.optim.AdamW(self.parameters(), self.learning_rate, fused=True)
        steps = int(self.trainer.estimated_stepping_batches)
        schedule = torch.optim.lr_scheduler.LambdaLR(
            optimizer, lambda step: min(10 * (step + 1) / steps, (1 - step / steps) / 0.9, 1)
        )
        return [optimizer], [{"scheduler": schedule, "interval": "step"}]

    def arrays(self) -> dict[str, Singles]:
        """The weights for `layers`: `NAME` is (inputs, outputs), beside its `NAME_bias`."""
        state = {name: value.cpu().numpy() for name, value in self.state_dict().items()}
        arrays = {
            "input": state["recurrent.weight_ih_l0"],
            "input_bias": state["recurrent.bias_ih_l0"] + state["recurrent.bias_hh_l0"],
            "recurrent": state["recurrent.weight_hh_l0"],
        }
        for name, layer in self.named_children():
            if isinstance(layer, nn.Linear):
                arrays |= {name: state[f"{name}.weight"], f"{name}_bias": state[f"{name}.bias"]}
        return {name: value.T.copy() for name, value in arrays.items()}


class LstmNetwork(Network):
    """Inputs are (scans, steps, readings a step)."""

    def __init__(self, steps: int, width: int, hidden: int, dense: int, places: int) -> None:
        super().__init__()
        self.recurrent = nn.LSTM(width, hidden, batch_first=True)
        self.dense = nn.Linear(steps * hidden, dense)
        self.output = nn.Linear(dense, places)

    def encode(self, inputs: Tensor, places: Tensor) -> Batch:
        return self.dense(self.recurrent(inputs)[0].flatten(1)).relu(), places


class RnnNetwork(Network):
    """Inputs are (walks, scans, access points)."""

    def __init__(self, aps: int, hidden: int, places: int) -> None:
        super().__init__()
        self.recurrent = nn.RNN(aps, hidden, nonlinearity="tanh", batch_first=True)
        self.output = nn.Linear(hidden, places)

    def encode(self, inputs: Tensor, places: Tensor) -> Batch:
        # A scan that belongs to no walk meets an empty state, so some are also learnt that way.
        alone = self.recurrent(inputs[:, ::4].flatten(0, 1)[:, None])[0]
        features = torch.cat([self.recurrent(inputs)[0].flatten(0, 1), alone[:, 0]])
        return features, torch.cat([places.flatten(), places[:, ::4].flatten()])


class Batches:
    """Batches gathered straight from tensors, where a DataLoader would collate item by item.

    `draw` gives the rows and the places of one epoch's examples, anew for each epoch.
    """

    def __init__(
        self,
        inputs: Singles,
        draw: Callable[[], tuple[NDArray[np.intp], NDArray[np.intp]]],
        size: int,
    ) -> None:
        self.inputs, self.draw, self.size = torch.from_numpy(inputs), draw, size
        _, self.sample = draw()

    def __len__(self) -> int:
        return math.ceil(len(self.sample) / self.size)

    def __iter__(self) -> Iterator[Batch]:
        batches = (torch.from_numpy(each).split(self.size) for each in self.draw())
        for rows, places in zip(*batches, strict=True):
            yield self.inputs[rows], places

    def log_inclusion(self, places: int) -> Tensor:
        """The log chance that a batch holds each place, (places,)."""
        counts = np.bincount(self.sample.ravel(), minlength=places) + 1
        expected = counts / counts.sum() * self.sample[: self.size].size
        return torch.from_numpy(np.log(-np.expm1(-expected)).astype(np.float32))


def train(
    network: Network,
    batches: Batches,
    validation: Batches | None,
    *,
    epochs: int,
    patience: int,
    learning_rate: float,
    seed: int,
) -> int:
    """Leave the network with its best weights on `validation`, and return the epochs run."""
    network.initialise(seed)
    network.learning_rate = learning_rate
    inclusion = batches.log_inclusion(network.output.out_features)
    network.register_buffer("log_inclusion", inclusion, persistent=False)
    with _quiet_and_repeatable(), progress("Training", epochs * len(batches)) as advance:
        callbacks: list[pl.Callback] = [LambdaCallback(on_train_batch_end=lambda *_: advance(1))]
        if validation is not None:
            callbacks.append(EarlyStopping("loss", patience=patience))
        trainer = pl.Trainer(
            max_epochs=epochs,
            accelerator="auto",
            devices=1,
            callbacks=callbacks,
            plugins=[LightningEnvironment()],  # one process, even inside a SLURM or MPI job
            logger=False,
            enable_checkpointing=False,
            enable_progress_bar=False,
            enable_model_summary=False,
            num_sanity_val_steps=0,
            limit_val_batches=0 if validation is None else None,
        )
        try:
            trainer.fit(network, batches, validation)
        except SystemExit:
            # Lightning turns both signals into an exit, which a caller would take for a failed fit.
            if trainer.received_sigterm:
                signal.raise_signal(signal.SIGTERM)
            raise KeyboardInterrupt from None
    if network.best_loss < math.inf:
        network.load_state_dict(network.best_state)
    return trainer.current_epoch


@contextmanager
def _quiet_and_repeatable() -> Iterator[None]:
    """Sums depend on the number of threads, and networks this small gain little from more."""
    threads = torch.get_num_threads()
    logs = [logging.getLogger(name) for name in ("pytorch_lightning", "lightning_fabric")]
    levels = [log.level for log in logs]
    try:
        torch.set_num_threads(1)
        for log in logs:
            log.setLevel(logging.ERROR)
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", module="pytorch_lightning|lightning_fabric")
            yield
    finally:
        torch.set_num_threads(threads)
        for log, level in zip(logs, levels, strict=True):
            log.setLevel(level)
