"""Choosing how far to trust a scan, by locating scans of places that were left out of the map."""

from dataclasses import replace

import numpy as np

from .arrays import Floats
from .atlas import Atlas, Workings
from .locator import Locator, Tuning
from .radio_map import assemble
from .summary import ANSWER, CONFIDENCE, MISFIT, RADIUS, X, Y

_FOLDS, _ENOUGH_PLACES, _FEWEST_PLACES, _SCANS = 5, 440, 10, 1000
_FOR_CHANGE = 0.25  # of misfit: a survey cannot show how much the site will have changed
_Fold = tuple[Atlas, Floats, Floats]  # an atlas, scans that it has not seen, and their x and y


def tune(atlas: Atlas, workings: Workings | None) -> Tuning:
    if workings is None or len(workings.places.at) < _FEWEST_PLACES:
        return Tuning()
    folds, usual = _folds(atlas, workings), Tuning()
    trials: dict[Tuning, tuple[Floats, Floats]] = {}

    def cost(tuning: Tuning) -> float:
        if tuning not in trials:
            trials[tuning] = _trial(folds, tuning)
        # The error is noisy and changes little, so only a clear gain moves a value far.
        away = np.log(np.divide(tuning[:3], usual[:3])) * [1, 1, 0.4]
        return float(
            trials[tuning][0].mean() * (1 + (0.02 + 2 / len(workings.places.at)) * away @ away)
        )

    best = min((usual._replace(temper=temper) for temper in (0.45, 0.65, 0.9)), key=cost)
    best = min((best._replace(heard=heard) for heard in (0.45, 0.7, 1.0)), key=cost)
    best = min((best._replace(offset_db=db) for db in (0.5, 1.5, 4.0)), key=cost)
    errors_m, answers = trials[best]
    # A few places say little about the tail, so their scale is drawn towards 1.
    places = len(workings.places.at)
    scale = float(np.quantile(errors_m / answers[:, RADIUS], CONFIDENCE)) ** (
        places / (places + 20)
    )
    return best._replace(
        radius_scale=scale,
        usual_radius_m=scale * float(np.median(answers[:, RADIUS])),
        worst_misfit=max(
            usual.worst_misfit, float(np.quantile(answers[:, MISFIT], 0.99)) + _FOR_CHANGE
        ),
    )


def _folds(atlas: Atlas, workings: Workings) -> list[_Fold]:
    mapper, prior_from, places, place, rssi_dbm = workings
    random = np.random.default_rng(0)
    fold = random.permutation(len(places.at)) % _FOLDS
    used = min(_FOLDS, -(-_ENOUGH_PLACES * _FOLDS // len(fold)))
    grid = len(atlas.links)
    folds = []
    for number in range(used):
        kept = np.flatnonzero(fold != number)
        prior = np.zeros(grid, np.float32)
        prior[: len(atlas.ease)] = prior_from(kept)
        radio = assemble(mapper.from_only(kept), grid, atlas.twins, atlas.radio.weak_dbm)
        rows = random.permutation(np.flatnonzero(fold[place] == number))[: _SCANS // used]
        truth = places.at[place[rows], :2] - atlas.origin
        folds.append((replace(atlas, radio=radio, prior=prior), rssi_dbm[rows], truth))
    return folds


def _trial(folds: list[_Fold], tuning: Tuning) -> tuple[Floats, Floats]:
    """The error in metres and the answer for each scan."""
    parts = []
    for atlas, scans, _ in folds:
        locator, answers = Locator(atlas, tuning), np.empty((len(scans), ANSWER))
        for rssi_dbm, answer in zip(scans, answers, strict=True):
            locator.alone(rssi_dbm, answer)
        parts.append(answers)
    answers, truth = np.vstack(parts), np.vstack([truth for _, _, truth in folds])
    return np.hypot(*(answers[:, [X, Y]] - truth).T), answers
