"""A small table with every kind of column, all driven by one variable."""

import numpy as np
import pandas as pd

QUICK = {"dims": [1], "kernels": ["rbf"], "starts": 1, "iterations": 30}


def patients(rows=120, seed=0, gaps=0.1):
    rng = np.random.default_rng(seed)
    t = rng.normal(size=rows)

    def noisy(sd=0.3):
        return t + rng.normal(0, sd, rows)

    frame = pd.DataFrame(
        {
            "age": (50 + 10 * noisy()).round(1),
            "dose": np.exp(noisy()).round(3),
            "visits": pd.array(rng.poisson(np.exp(1 + t)), "Int64"),
            "smoker": pd.array(noisy() > 0, "boolean"),
            "pain": pd.cut(noisy(), [-9, -0.5, 0.5, 9], labels=["none", "mild", "severe"]),
            "site": np.array(["north", "east", "south"])[np.digitize(noisy(), [-0.4, 0.4])],
        },
        index=pd.Index([f"p{row}" for row in range(rows)], name="id"),
    )
    cost = pd.Series(100 + 20 * noisy(0.1), frame.index, name="cost").round(2)
    return frame.mask(rng.random(frame.shape) < gaps), cost
