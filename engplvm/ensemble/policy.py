"""Every choice that the search makes, each with its reason."""

from engplvm.specs.ensemble import StartKind

# Rows. A repeat learns from all but one fold of them, and is tested on that fold.

FOLDS = 4  # a quarter is enough to test on, and four repeats then test every row
MEMBER_ROWS = 300  # a member only has to find the sheet's shape, and its bound is costly
LEARNED_ROWS = 4000  # the sheet then learns from this many, or from fewer if they are wide
TESTED_ROWS = 300  # with more, a curved cell's search noise would outweigh that of the rows
SCORED_ROWS = 200  # the evidence is cubic in its rows
EMBEDDED_ROWS = 2000  # that the best member holds. The rest are placed by its mapping.

# Effort

HEAT, HOLD = 30, 12  # iterations that tell a good start from a bad one, and those with held noise
ROUNDS = 4  # of a sheet's EM: twice as many changed no score by more than its error
FULL_EFFORT = 200  # a spec that allows fewer iterations gets less of everything, in proportion
# For a start and for the best. With no dims to compare, there is time to spare.
SOLE_DIM_ITERATIONS = 300, 700
# Repeats take these pairs in turn, so that they do not all fail in one way.
STARTS: tuple[tuple[StartKind, ...], ...] = (
    ("pca", "isomap"),
    ("spectral", "isomap_wide"),
    ("pca", "spectral"),
    ("isomap", "random"),
)
# The dims that are tried together. Gaps beside the best are filled afterwards.
CURVED_LADDER = (1, 2, 3), (4,), (5,), (6, 7), (8, 10), (12, 15), (20, 25)
LINEAR_LADDER = 6, 9, 12, 16, 20, 25, 32, 40, 50  # each rung holds every dim up to it
MANY_CELLS = 10_000  # from here two repeats test as many values as four do on a small table
COSTLY_CELLS = 100_000  # from here curved cells stop at four, which test ten times as many
MOST_REPEATS = 8  # by then the rows, and not the search, cause most of the doubt
SURE = 0.8  # more repeats are run until one dim has this probability

# Held-out rows. An axis counts once its gain is `BAR` standard errors above the tolerance.

BAR, STEEPNESS = 1.9, 1.7  # the steepness makes the logistic curve match a normal one
LINEAR_BAR = 0.0  # against a curved cell of fewer dims, which may only wind through a flat table
# Shares of what is explained. A spare axis buys a curved member about so much by room alone.
CURVED_TOLERANCE, LINEAR_TOLERANCE = 0.01, 0.001
MAIN_SHARE = 0.03  # an axis that adds less than this of what is explained is faint, unless
MAIN_OF_AVERAGE = 0.35  # it adds this much of what the average axis does, or
MAIN_REMAINDER = 0.2  # it is curved and removes this much of what was left
INSIDE_CLUSTERS = 0.2  # a sheet that explains less of the variance inside them only threads them
MOST_LOG_ODDS = 6.0  # no comparison is surer, since every search sometimes fails
LEAST_LEVEL = 0.1  # shares of what is explained are shares of at least this
LOW_NOISE = 0.15  # below it, pairwise covariances are too rough for a table with gaps
UNUSED_VARIANCE = 0.9  # rows keep this much of the prior's on an axis that explains nothing
FAINT_VARIANCE = 0.12  # and this much on one that the sparse bound may wrongly give up

# The evidence. It sees axes too faint for held-out rows, but also rewards any misfit of the noise.

EVIDENCE_ROWS = 600  # on longer tables it would see fewer rows than the held-out score does
OPEN = 0.05  # a dim that held-out rows leave less likely than this gets no help from it
MOST_MISFIT = 15.0  # nats by which the noise may miss a Gaussian, since a spare axis earns them
EVIDENCE_CAP = 4.0  # log odds: enough to settle a weak test, but not to overrule a strong one
SEARCH_ERROR = 3.0  # nats by which a cell's evidence moves when its search is run again
# Curved axes share a lengthscale, which a faint one suits badly. An axis that is not there at all
# loses about 0.13 nats a row or more, so one that loses under about half of that is real.
FAINT_CREDIT = 0.07
PARAMETER_CHARGE = 2.5  # nats for a fitted one: a posterior about a tenth as wide as the prior
FADING = 0.35, 0.65  # an axis becomes unused as its rows keep this much of the prior's variance
IN_REACH = 15.0  # nats behind, within which a short chain may have ranked two cells wrongly
POLISH_ROUNDS, FIRST_DRAWS, BRIDGE_MOVES = 3, 24, 60  # the effort of each step of a measure
CHAINS, TEMPERATURES = 3, 14  # of each task that anneals the proposal's draws
ANNEALING_WORK = 24 * 200**3  # temperatures × Cholesky factors × rows³: costly tables get fewer
ROUGH_GAIN = 45.0  # nats that the roughest kernel can gain over the smoothest
ROUGH_BIAS = 200.0  # nats that annealing may lose on a rough kernel, and bridging win back
END_OF_PATH = 5.0  # nats that a bridge misses past its last node, toward the exponential kernel

# Neighbours

NEIGHBOUR_ROWS = 50  # with fewer complete rows, no patch is small
FINE_VALUES = 20  # distinct ones, with which a channel's steps no longer matter
CLIFF = 3.0  # a fall in a patch's variance this many times chance marks a sheet with no noise
LEANING = 0.6  # if fewer of the columns lean out of it, it is only a formula among some of them
WELL_EXPLAINED = 0.75  # past this, further dims that patches show are those of the noise
FILLED = 0.85  # a flat table that fills this share of its linear dims keeps them all
REPLACING_TRUST = 0.5  # a second look that is more likely wrong than right leaves the first alone
NEIGHBOURS_TRUST = 0.95  # the most probability that they move, since they too can be fooled


def neighbour_rows(columns: int) -> int:
    """Finding the nearest of more would cost more than the rest of the search."""
    return min(max(1_500_000 // columns, 1000), 10_000)


def sheet_rows(channels: int) -> int:
    return min(max(150_000 // channels, MEMBER_ROWS), LEARNED_ROWS)


def linear_tested_rows(channels: int) -> int:
    """A linear cell has no search noise, so faint axes show in more rows."""
    return min(max(80_000 // channels, TESTED_ROWS), LEARNED_ROWS)


def folded_rows(channels: int) -> int:
    """The rest of a longer table is never tested, so linear cells need only its sums."""
    return max(FOLDS * linear_tested_rows(channels), LEARNED_ROWS)


def member_points(dim: int) -> int:
    """Inducing points. The bound is quadratic in them."""
    return min(10 + 10 * dim, 50)


def sheet_points(rows: int, dim: int) -> int:
    """Without enough of them, a spare dim would win by making room for detail."""
    return min(max(rows // 8, member_points(dim)), 20 + 40 * dim, 300)
