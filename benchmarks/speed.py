"""Members beside GPflow and GPy, then whole jobs through each interface."""

from benchmarks import members, whole_jobs
from benchmarks.support import parser

if __name__ == "__main__":
    given = parser(__doc__).parse_args()
    members.run(given.inputs, given.quick)
    whole_jobs.run(given.quick)
