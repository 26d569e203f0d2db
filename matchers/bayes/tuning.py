"""Choosing how far to trust a scan, by locating scans of places that were left out of the map."""

from dataclasses import replace
from functools import cache
from typing import NamedTuple

import numpy as np

from .arrays import Floats
from .atlas import Atlas
from .charting import Workings
from .locator import Locator, Tuning
from .radio_map import assemble
from .summary import ANSWER, CONFIDENCE, MISFIT, RADIUS, X, Y

_FOLDS, _ENOUGH_PLACES, _FEWEST_PLACES, _SCANS = 5, 440, 10, 1000
_CHOICES = {"temper": (0.45, 0.65, 0.9), "heard": (0.45, 0.7, 1.0), "offset_db": (0.5, 1.5, 4.0)}
_SKEW, _CLEARLY_SKEWED = 0.3, -0.25  # tried only if the noise shows it, lest it win by chance
_MISFIT_MARGIN, _MOST_MISFIT = 3.5, 1.0  # a survey cannot show how much its site will change


class _Fold(NamedTuple):
    """An atlas, scans that it has not seen, the same with some aged, and their x and y."""

    atlas: Atlas
    scans: Floats
    aged: Floats
    truth: Floats


def tune(atlas: Atlas, workings: Workings | None) -> Tuning:
    if workings is None or (places := len(workings.surveyed.places.at)) < _FEWEST_PLACES:
        return Tuning()
    folds = _folds(atlas, workings)
    best = usual = Tuning()

    @cache
    def cost(tuning: Tuning) -> float:
        # The error is noisy and changes little, so only a clear gain moves a value.
        moved = np.count_nonzero(np.not_equal(tuning, usual))
        return _trial(folds, tuning, aged=True)[0].mean() * (1 + moved * (0.002 + 0.3 / places))

    for name, values in _CHOICES.items():
        best = min((best._replace(**{name: value}) for value in values), key=cost)
    if workings.surveyed.noise_skewness() < _CLEARLY_SKEWED:
        best = min(best, best._replace(skew=_SKEW), key=cost)
    errors_m, answers = _trial(folds, best, aged=False)
    scale = float(np.quantile(errors_m / answers[:, RADIUS], CONFIDENCE))
    scale **= places / (places + 20)  # a few places say little about the tail
    misfit = _MISFIT_MARGIN * float(np.quantile(answers[:, MISFIT], 0.99))
    return best._replace(
        radius_scale=scale,
        usual_radius_m=scale * float(np.median(answers[:, RADIUS])),
        worst_misfit=min(max(misfit, usual.worst_misfit), _MOST_MISFIT),
    )


def _folds(atlas: Atlas, workings: Workings) -> list[_Fold]:
    (survey, _, place, places), mapper = workings.surveyed, workings.mapper
    random = np.random.default_rng(0)
    fold = random.permutation(len(places.at)) % _FOLDS
    used = min(_FOLDS, -(-_ENOUGH_PLACES * _FOLDS // len(fold)))
    folds = []
    for number in range(used):
        kept = np.flatnonzero(fold != number)
        prior = np.zeros(len(atlas.links), np.float32)
        prior[: len(atlas.ease)] = workings.prior_from(kept)
        radio = assemble(mapper.from_only(kept), len(prior), atlas.twins, atlas.radio.weak_dbm)
        rows = random.permutation(np.flatnonzero(fold[place] == number))[: _SCANS // used]
        scans, truth = survey.rssi_dbm[rows], places.at[place[rows], :2] - atlas.origin
        folds.append(
            _Fold(replace(atlas, radio=radio, prior=prior), scans, _aged(scans, random), truth)
        )
    return folds


def _aged(scans: Floats, random: np.random.Generator) -> Floats:
    """Every third scan as if from another phone, after levels have drifted and some have gone."""
    aged = scans.copy()
    part = aged[::3]
    part += random.normal(0, 3, (len(part), 1)) + random.normal(0, 2, part.shape)
    part[random.random(part.shape) < 0.2] = np.nan
    return aged


def _trial(folds: list[_Fold], tuning: Tuning, aged: bool) -> tuple[Floats, Floats]:
    """The error in metres and the answer for each scan."""
    parts = []
    for fold in folds:
        locator, answers = Locator(fold.atlas, tuning), np.zeros((len(fold.scans), ANSWER))
        for rssi_dbm, answer in zip(fold.aged if aged else fold.scans, answers, strict=True):
            locator.alone(rssi_dbm, answer)
        parts.append(answers)
    answers, truth = np.vstack(parts), np.vstack([fold.truth for fold in folds])
    return np.hypot(*(answers[:, [X, Y]] - truth).T), answers
