"""The predictor: processes that read tables and ask models, outside Ray and the HTTP process.

One is resident and takes only small requests, so that a row's answer never waits behind an
upload or a download. Those go to further processes of the same kind.
"""

from typing import Any

from engplvm.runtime.records import Record
from engplvm_services.predictor.lane import Lane

_BULK_PROCESSES = 2


class Predictor:
    def __init__(self) -> None:
        self.quick = Lane(1)
        self.bulk = Lane(_BULK_PROCESSES)

    def warm_up(self, function: str, *arguments: Any) -> None:
        for lane in (self.quick, self.bulk):
            lane.submit(function, *arguments)

    def lane(self, *, small: bool) -> Lane:
        return self.quick if small else self.bulk

    def lane_for_rows(self, content: bytes, job: Record) -> Lane:
        """Small means a few rows, however wide they are.

        MCMC's answers never are: even one row can take hundreds of Cholesky factors.
        """
        few_rows = len(content) <= 2_000 + 100 * job["column_count"]
        return self.lane(small=few_rows and job["spec"]["kind"] == "ensemble")

    def stop(self) -> None:
        self.quick.stop()
        self.bulk.stop()
