"""The search's answer in plain words."""

from engplvm.ensemble import policy
from engplvm.ensemble.prepare import Prepared
from engplvm.runtime.records import Record
from engplvm.wording import listed, quoted

_LIKELY = 0.6  # below this the sentence gives a range
_RELATIONS = {
    "copy": "is a copy of",
    "rescaling": "is a rescaling of",
    "sum": "is a sum of",
    "constant_sum": "makes a constant total with",
    "product": "is a product of powers of",
    "transform": "is a transform of",
    "function": "is a smooth function of",
}


def summary(result: Record, clusters: int) -> str:
    dim = result["best"]["dim"]
    posterior = {int(tried): chance for tried, chance in result["dimension_posterior"].items()}
    if len(posterior) == 1:
        return f"The table is embedded in {_dims(dim)}. No other dim was tried."
    if result["shape"] == "noise":
        chance = _chance(posterior, dim)
        return f"The columns look like independent noise, with no shared dimension ({chance})."
    if dim == 0:
        return (
            "The columns depend on each other, but no few dimensions predict them "
            f"({_chance(posterior, dim)})."
        )
    size, faint = _size(posterior, dim), dim - result["main_dims"]
    sentence = {
        "clusters": f"The table is better described as {clusters} separate clusters than as one "
        f"sheet. Taken as a sheet, it has {size}.",
        "irreducible": "The columns depend on each other, but cannot be reduced to a few "
        f"dimensions. It takes {size} to describe them.",
        "linear": f"The table has {size} and is close to linear, so factor analysis would "
        "describe it about as well.",
        "curved": f"The table has {size}, and is curved.",
    }[result["shape"]]
    if faint > 0:
        main = _counted(result["main_dims"], "main dimension")
        sentence += f" That is {main}, and {_counted(faint, 'faint one')}."
    return sentence


def _size(posterior: dict[int, float], dim: int) -> str:
    if dim == max(posterior) and dim in (policy.CURVED_LADDER[-1][-1], policy.LINEAR_LADDER[-1]):
        return f"at least {_dims(dim)}"
    if posterior[dim] >= _LIKELY:
        return f"{_dims(dim)} ({_chance(posterior, dim)})"
    likeliest, total = list[int](), 0.0
    for tried in sorted(posterior, key=lambda tried: -posterior[tried]):
        if total < policy.SURE or len(likeliest) < 2:
            likeliest.append(tried)
            total += posterior[tried]
    low, high = min(likeliest), max(likeliest)
    total = sum(chance for tried, chance in posterior.items() if low <= tried <= high)
    return (
        f"{low} {'or' if high == low + 1 else 'to'} {_dims(high)} "
        f"(probability {min(total, 0.99):.0%}; {dim} is likeliest, with {posterior[dim]:.0%})"
    )


def _chance(posterior: dict[int, float], dim: int) -> str:
    chance = f"probability {min(posterior[dim], 0.99):.0%}"
    rival = max((tried for tried in posterior if tried != dim), key=lambda tried: posterior[tried])
    return (
        chance if posterior[dim] >= policy.SURE else f"{chance}; {rival} has {posterior[rival]:.0%}"
    )


def _dims(dim: int) -> str:
    return _counted(dim, "dimension")


def _counted(count: int, thing: str) -> str:
    return f"{count} {thing}{'' if count == 1 else 's'}"


def warnings(result: Record, prepared: Prepared, scored_dim: int, clusters: int) -> list[Record]:
    """`scored_dim` is the best before the nearest rows had their say."""
    dim, tried = result["best"]["dim"], sorted(map(int, result["dimension_posterior"]))
    columns, found = len(prepared.coding.modelled), {}
    at_top = dim == tried[-1] < columns and dim == scored_dim
    if len(tried) > 1 and (at_top or dim == tried[0] > 1):
        found["dim_at_edge"] = (
            f"The best dim is the {'highest' if at_top else 'lowest'} that was tried, {dim}, so "
            "the true one may lie beyond."
        ) + ' Widen "dims" to see.' * (not at_top or dim < policy.LINEAR_LADDER[-1])
    if dim == columns:
        found["no_reduction"] = "The best dim equals the number of columns that vary."
    if scored_dim > dim > 0:
        found["folded_sheet"] = (
            f"Hidden values are predicted best with {_dims(scored_dim)}, but the rows lie on a "
            f"thinner sheet, of {dim}. It may be closed or tightly rolled, so the embedding may be "
            "cut or folded."
        )
    if result["shape"] == "clusters":
        found["clusters"] = (
            f"The rows form {clusters} separate clusters, which may each have their own "
            "dimension. Pick out the rows of one in the embedding, and run a job on them to see."
        )
    if derived := result["derived_columns"]:
        told = [
            f"{quoted(c['name'])} {_RELATIONS[c['relation']]} {listed(c['from'])}" for c in derived
        ]
        more = f"; and so on for {len(told) - 5} more" if len(told) > 5 else ""
        found["derived_columns"] = (
            f"A column that others give exactly adds no dimension: {'; '.join(told[:5])}{more}."
        )
    if len(prepared.strays):
        found["stray_rows"] = (
            "Rows that lie far from all the others are embedded, but were left out of the fit. "
            f"There {'is' if len(prepared.strays) == 1 else 'are'} {len(prepared.strays)}."
        )
    if failed := sum(member["status"] == "failed" for member in result["members"]):
        found["members_failed"] = (
            f"{failed} of {len(result['members'])} members failed, even when tried again."
        )
    if dim and result["members"][result["best_member"]]["status"] == "collapsed":
        found["members_collapsed"] = "The member that embeds the table calls all of it noise."
    if result["partial"]:
        found["time_limit"] = "The time limit cut the search short. This is its best so far."
    rows = {"stray_rows": {"rows": prepared.strays.tolist()}}
    return [{"code": code, "message": text} | rows.get(code, {}) for code, text in found.items()]
