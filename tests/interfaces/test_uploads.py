import datetime
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest

from engplvm import InputError
from engplvm.client.uploads import table_bytes
from engplvm.specs.common import CommonSpec
from engplvm.tables import read_table, training_rows

FRAME = pd.DataFrame({"a": [1.5, 0.25], "b": [2.5, 7.0]})


def sent(table):
    return training_rows(read_table(table_bytes(table)), CommonSpec())


@pytest.mark.parametrize(
    "table",
    [
        FRAME.to_numpy(object),
        ((Decimal("1.5"), 2.5), (np.float32(0.25), 7)),
        FRAME.assign(seen=datetime.datetime(2024, 1, 31)).to_dict("records"),
    ],
)
def test_python_values_arrive(table):
    np.testing.assert_array_equal(sent(table)[0].values[:], FRAME)


@pytest.mark.parametrize("ids", [["2024-01-31", "2024-02-01"], ["NA", "ZA"]])
def test_any_index_names_the_rows(ids):
    assert sent(FRAME.set_axis(ids))[1] == ids


def test_a_column_that_cannot_be_sent_is_named():
    with pytest.raises(InputError, match='Column "wave"'):
        table_bytes(FRAME.assign(wave=1j))
