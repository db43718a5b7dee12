"""Members and whole jobs beside GPflow, GPy and GPyTorch, in one run on a quiet machine."""

from benchmarks import members, whole_jobs
from benchmarks.support import parser

if __name__ == "__main__":
    given = parser(__doc__).parse_args()
    members.run(given.inputs, given.quick)
    whole_jobs.run(given.inputs, given.quick)
