FOLDS = 4
HEAT = 30
HOLD = 12
ROUNDS = 4
UNUSED_VARIANCE = 0.9
MEMBER_ROWS = 300
LEARNED_ROWS = 4000
LEARNED_CELLS = 150_000
TESTED_ROWS = 300
LINEAR_TESTED_CELLS = 80_000
LOW_NOISE = 0.15


def member_points(dim):
    return min(10 + 10 * dim, 50)


def sheet_points(rows, dim):
    return int(min(max(rows // 8, member_points(dim)), 40 * dim + 20, 300))
