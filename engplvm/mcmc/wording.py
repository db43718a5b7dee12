"""The names and sentences in a result."""

from engplvm.data import TrainingData
from engplvm.mcmc.problem import Problem
from engplvm.runtime.records import Record


def warning(code: str, message: str) -> Record:
    return {"code": code, "message": message}


def parameter_names(problem: Problem, classes: list[str]) -> list[str]:
    """Class by class, in the order of each one's parameters."""
    if len(problem.positives) == 1:
        return ["log_variance", *(f"log_lengthscale[{column}]" for column in problem.columns)]
    names = []
    for name in (classes[positive] for positive in problem.positives):
        names.append(f"log_variance[{name}]")
        names += [f"log_lengthscale[{name}, {column}]" for column in problem.columns]
    return names


def table_warnings(data: TrainingData, problem: Problem) -> list[Record]:
    warnings = []
    if unused := len(data.values) - len(problem.rows):
        message = f"Rows with no label or no values were left out: {unused:,}."
        warnings.append(warning("rows_left_out", message))
    used = set(problem.encoding.sources)
    if constant := [f'"{name}"' for index, name in enumerate(data.columns) if index not in used]:
        shown = ", ".join(constant[:10]) + (" and others" if len(constant) > 10 else "")
        warnings.append(warning("constant_columns", f"Constant columns were left out: {shown}."))
    if problem.gaps:
        message = (
            f"For training, missing values were filled from the other columns: {problem.gaps:,}."
        )
        warnings.append(warning("missing_values", message))
    return warnings
