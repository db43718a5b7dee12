"""Models that earlier versions stored, rewritten in today's format as they are opened."""

from dataclasses import replace

import numpy as np

from engplvm.arrays import Array
from engplvm.data import ColumnKind, RowAnswers
from engplvm.ensemble.stored import MODEL_FORMAT, Stored
from engplvm.ensemble.supervised import Supervisor
from engplvm.errors import InputError
from engplvm.gplvm.coding import Coding
from engplvm.gplvm.likelihoods import Likelihood
from engplvm.gplvm.likelihoods.continuous import Continuous
from engplvm.prediction.limits import Limits
from engplvm.prediction.outliers import Jury, Ordinary
from engplvm.prediction.projection import join
from engplvm.prediction.stacking import Z_95, Stack
from engplvm.prediction.units import Units
from engplvm.runtime import records
from engplvm.runtime.records import Record


def restore_model(record: Record) -> Stored:
    """The first format had no number."""
    version = record.get("format", 1)
    if version > MODEL_FORMAT:
        raise InputError("A later version of engplvm made this model. Upgrade to open it.")
    if version == 1:
        record = records.loads(records.dumps(_from_format_1(record)))
    return records.restore(record, Stored)


def _from_format_1(record: Record) -> Record:
    """Its columns were all Gaussian, and its weights and sd factor were the same for each."""
    old, supervisor = record["predictor"], Supervisor.from_released(record)
    kinds = [ColumnKind()] * len(old["columns"])
    units, mixture = _units(old["units"], record["values"], kinds), old["mixture"]
    density, fill = (
        dict(zip(mixture["names"], mixture[name].tolist(), strict=True))
        for name in ("density_weights", "fill_weights")
    )
    ones = np.ones(len(units.spread))
    weights = {name: weight * ones for name, weight in fill.items()}
    stack = Stack(weights, ones, 0 * ones, 0 * ones, mixture["sd_factor"] ** 2 * ones, Z_95 * ones)

    no_fills = {"values": None, "values_sd": None}
    training = join([RowAnswers(**block | no_fills) for block in record["training"]])
    # No held-out scores were kept, so the training rows' stand for ordinary ones.
    scores = np.sort(training.outlier_score[~training.empty])
    gain, centres, spreads = (old["ordinary"][name] for name in ("gain", "centres", "spreads"))
    ordinary = Ordinary(gain, np.r_[centres, np.inf], np.r_[spreads, 1], scores)  # two measures
    training = replace(training, outlier_p=ordinary.p_value(training.outlier_score))
    predictor = {
        "columns": old["columns"],
        "units": units,
        "answerers": old["members"],
        "embedder": "best",
        "mixture": density,
        "jury": Jury(density, 1.0, fill, 0 * ones),
        "stack": stack,
        "ordinary": ordinary,
    }
    kept = "classes", "values", "members", "best", "cells", "scored_rows"
    return {name: record[name] for name in kept} | {
        "kinds": kinds,
        "predictor": predictor,
        "supervisor": supervisor,
        "training": training,
        "searched": units.coding.owners,
    }


def _units(old: Record, values: Array, kinds: list[ColumnKind]) -> Units:
    centres, scales, varying = (old["scaling"][name] for name in ("centre", "scale", "varying"))
    likelihoods: list[Likelihood | None] = [
        Continuous.plain(float(centre), float(scale)) if varies else None
        for centre, scale, varies in zip(centres, scales, varying, strict=True)
    ]
    constant = old["known"] & ~varying
    coding = Coding(likelihoods, np.where(constant, centres, np.nan))
    floor, ceiling = np.where(constant, centres, [[-np.inf], [np.inf]])
    limits = replace(Limits.of(coding, values, kinds), floor=floor, ceiling=ceiling)
    return Units(coding, limits, old["spread"], np.zeros(len(old["spread"])))
