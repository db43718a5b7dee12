"""The bodies of responses."""

from datetime import datetime
from typing import Any, Generic, Literal, TypeVar

from pydantic import BaseModel, ConfigDict, Field

from engplvm_workers.messages import ActorState, NodeState

Item = TypeVar("Item")
JobState = Literal["queued", "running", "succeeded", "failed", "cancelled"]

EXAMPLE_ID = "5f1c0e7a9b3d42c68e01"


class Open(BaseModel):
    """Has more fields than are listed here."""

    model_config = ConfigDict(extra="allow")


class Page(BaseModel, Generic[Item]):
    items: list[Item] = Field(description="Newest first.")
    total: int
    offset: int
    limit: int


class Column(Open):
    name: str = Field(examples=["length"])
    type: str = Field(examples=["number"])
    missing: int = Field(description="How many of its values are missing.")
    role: Literal["feature", "id", "label", "target", "covariate", "time", "size_factor", "ignored"]
    reason: str | None = Field(description="Why it has that role.")


class _NamedDataset(BaseModel):
    id: str = Field(examples=[EXAMPLE_ID])
    name: str | None = Field(examples=["iris.csv"])
    created_at: datetime
    rows: int = Field(examples=[150])


class DatasetSummary(_NamedDataset):
    column_count: int = Field(examples=[5])


class Dataset(_NamedDataset, Open):
    columns: list[Column]
    notes: list[str] = Field(description="Whatever was skipped or assumed in reading the file.")


class Progress(BaseModel):
    done: int = Field(examples=[40])
    total: int = Field(examples=[120], description="An estimate until the job has succeeded.")


class Answer(BaseModel):
    summary: str | None = Field(description="The answer in a sentence.")
    dim: int | None = Field(None, examples=[2], description="Of an ensemble.")
    kernel: str | None = Field(None, examples=["rbf"])
    probability: float | None = Field(None, description="Of that dim, if others were compared.")


class Job(BaseModel):
    id: str = Field(examples=[EXAMPLE_ID])
    name: str = Field(examples=["Job 7"])
    kind: Literal["ensemble", "gp_mcmc"]
    dataset_id: str
    dataset_name: str | None
    spec: dict[str, Any] = Field(description="With its defaults, and what `extends` inherited.")
    seed: int
    parent_id: str | None = Field(description="The job that it extends.")
    answer: Answer | None = Field(description="Once it has succeeded.")
    partial: bool = Field(description="Its time limit cut it short.")
    state: JobState
    progress: Progress = Field(description="In tasks.")
    error: str | None = Field(description="Why the job failed.")
    provisional: dict[str, Any] | None = Field(
        None, description="A running job's posterior and `embedding` so far. They may change."
    )
    seconds_left: float | None = Field(None, description="An estimate, once it has settled.")
    reused_tasks: int = Field(description="Tasks whose results were stored already.")
    created_at: datetime
    started_at: datetime | None
    finished_at: datetime | None


class Best(Open):
    dim: int = Field(examples=[2])
    kernel: str | None = Field(examples=["rbf"])


class Posterior(Open):
    best: Best
    dimension_posterior: dict[str, float] = Field(examples=[{"0": 0.0, "1": 0.02, "2": 0.98}])
    kernel_posterior: dict[str, float] = Field(examples=[{"rbf": 0.9, "matern32": 0.1}])


class Cell(Best):
    probability: float = Field(examples=[0.98])


class ScoredCell(Cell):
    log_evidence: float | None = Field(examples=[-2177.0])
    standard_error: float | None = Field(examples=[1.9])
    ess: float | None = Field(examples=[3.1])


class Member(Best):
    start: str = Field(examples=["pca"])
    bound: float | None = Field(examples=[-2227.0])
    weight: float = Field(examples=[0.6])
    status: str = Field(examples=["converged"])


class ProfilePoint(Open):
    dim: int = Field(examples=[1])
    explained: float | None = Field(examples=[0.15], description="Of hidden cells' variance.")
    standard_error: float | None = Field(examples=[0.01])


class ResultWarning(Open):
    code: str
    message: str


class _Result(Open):
    summary: str = Field(description="The answer in a sentence.")
    warnings: list[ResultWarning]
    layout: dict[str, Any] = Field(description="How the table was read, with each column's role.")


class EnsembleResult(Posterior, _Result):
    cells: list[ScoredCell]
    members: list[Member]
    # A result that version 0.1 stored lacks the rest.
    dimension_profile: list[ProfilePoint] | None = None
    main_dims: int | None = Field(None, description="`best.dim` also counts faint ones.")
    loadings: dict[str, list[float | None]] | None = Field(
        None, description="Signed, by column and axis.", examples=[{"length": [0.7, -0.1]}]
    )
    derived_columns: list[dict[str, Any]] | None = Field(
        None, description="Columns that follow from others, and so earn no dim."
    )
    classification: dict[str, Any] | None = Field(None, description="With a label.")
    regression: dict[str, Any] | None = Field(None, description="With a target.")


class ParameterSummary(Open):
    mean: float = Field(examples=[0.3])
    sd: float | None = Field(examples=[0.8])
    ess: float | None = Field(examples=[812])
    r_hat: float | None = Field(examples=[1.003])


class McmcResult(_Result):
    parameters: dict[str, ParameterSummary]
    min_ess: float | None
    max_r_hat: float | None
    converged: bool
    held_out: dict[str, Any] | None = Field(None, description="Its leave-one-out scores.")


Value = float | str | None  # text is a level of a column of words


class CompletedRow(BaseModel):
    id: str = Field(examples=["007"])
    values: dict[str, Value] | None = Field(
        None, description="With the gaps filled.", examples=[{"site": "north", "visits": 3}]
    )


class Row(CompletedRow):
    """What a model cannot say is left out. Intervals hold the truth 95% of the time."""

    label: str | None = Field(None, examples=["setosa"])
    probabilities: dict[str, float] | None = Field(
        None, examples=[{"setosa": 0.99, "versicolor": 0.01}]
    )
    prediction: float | None = Field(None, description="Of the target.", examples=[12.3])
    prediction_low: float | None = Field(None, examples=[9.9])
    prediction_high: float | None = Field(None, examples=[15.0])
    unfamiliar: bool | None = Field(
        None, description="Too unlike the training rows for its class or prediction to be trusted."
    )
    latent: list[float | None] | None = Field(None, examples=[[-1.2, 0.3]])
    latent_sd: list[float | None] | None = Field(None, examples=[[0.05, 0.11]])
    pseudotime: float | None = Field(None, description="In the units of the time column.")
    pseudotime_sd: float | None = None
    log_density: float | None = Field(None, examples=[-1.7])
    values_sd: dict[str, float | None] | None = None
    values_low: dict[str, Value] | None = Field(None, description="Null where there is no order.")
    values_high: dict[str, Value] | None = None
    value_probabilities: dict[str, dict[str, float | None]] | None = Field(
        None, description="Of each level.", examples=[{"site": {"north": 0.8, "south": 0.2}}]
    )
    outlier_score: float | None = None
    outlier_p: float | None = Field(None, description="The share of ordinary rows that are as odd.")
    outlier_columns: list[str] | None = Field(None, description="Those responsible, worst first.")
    empty: bool | None = Field(None, description="The row holds no values.")


class _Noted(BaseModel):
    notes: list[str] = Field(description="Whatever was skipped or assumed. Show them to the user.")


class Rows(_Noted):
    rows: list[Row] = Field(description="In input order.")
    total: int = Field(description="Before paging.")


class Completions(_Noted):
    tables: list[list[CompletedRow]]


class Samples(Best):
    rows: list[int] = Field(description="The n rows that were scored, counted from 0.")
    ids: list[str] = Field(description="Their ids.")
    draws: list[list[list[float]]] = Field(description="[S, n, dim]")
    log_weights: list[float | None] = Field(description="[S]; their exponentials sum to 1.")


class ObservedCell(Cell):
    log_likelihood: float | None = Field(description="Of all the rows observed so far.")


class RunningPosterior(Posterior):
    rows: int = Field(description="Observed so far.")
    cells: list[ObservedCell]


class Observed(RunningPosterior):
    notes: list[str] = Field(description="What was skipped or assumed in reading these rows.")


class Batch(BaseModel):
    index: int
    created_at: datetime
    rows: int = Field(description="A running total.")
    log_likelihoods: list[float] = Field(description="Running totals, in the order of `cells`.")


class ObservationLog(RunningPosterior):
    batches: list[Batch] = Field(description="Oldest first.")
    total: int = Field(description="Batches, before paging.")


class Queue(BaseModel):
    jobs: int = Field(description="Queued or running.")
    ready_tasks: int = Field(description="Waiting for an actor.")
    running_tasks: int


class Cluster(BaseModel):
    connected: bool = Field(description="False while Ray starts or restarts. Jobs then wait.")
    address: str | None = Field(description="Of the Ray head, or null when Ray is embedded.")
    nodes: list[NodeState]
    actors: list[ActorState]
    queue: Queue


class Health(BaseModel):
    status: Literal["ok"]
