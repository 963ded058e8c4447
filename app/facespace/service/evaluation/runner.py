"""Run every chosen method on the same splits."""

import hashlib
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from itertools import starmap

import numpy as np

from facespace.core.arrays import Floats, Integers
from facespace.core.evaluation.protocols import Split
from facespace.core.methods import Method
from facespace.core.threshold import Comparator
from facespace.errors import InvalidRequest
from facespace.service.evaluation.options import EvaluationOptions
from facespace.service.evaluation.pairs import verification_figures
from facespace.service.evaluation.plan import GivenSplit, RandomSplits, trial_bytes
from facespace.service.evaluation.records import Evaluation, MethodFigures, SkippedSubject
from facespace.service.evaluation.summary import summarise
from facespace.service.evaluation.trial import run_trial
from facespace.service.evaluation.workers import parallel_map, parallel_starmap, workers
from facespace.service.runtime.memory import open_budget, require_memory, reserved_for_fit
from facespace.service.runtime.settings import Settings
from facespace.vision import MemoryBudget


def evaluate(
    features: Floats,
    labels: Integers,
    comparator: Comparator,
    options: EvaluationOptions,
    progress: Callable[[float], None] = lambda done: None,
    *,
    embedder: str | None = None,
    split: Split | None = None,
    groups: Mapping[str, Sequence[int]] | None = None,
    jobs: int = 1,
    cluster: str | None = None,
    memory: MemoryBudget | None = None,
) -> Evaluation:
    """Evaluate on (N, d) features with (N,) integer labels. The result gives labels for names.

    `split` replaces the random splits. `groups` gives the rows of each group that is to have rates
    of its own. `jobs` is the most processes to use, and `cluster` the address of a Dask scheduler
    to use instead; neither changes a figure other than the times.
    Too few images raise InvalidRequest, and too little memory CannotTrain, before any work.
    """
    kind, lowest = comparator.kind, comparator.lowest_rate
    if options.false_match_rate < lowest:
        raise InvalidRequest(
            f"The lowest false_match_rate for {kind} features is {lowest:g}. Raise it."
        )
    plan = RandomSplits(labels, kind, options) if split is None else GivenSplit(split, options)
    methods = options.create_methods()
    examples = {size: next(plan.splits(size)) for size in plan.sizes}
    reservation: AbstractContextManager[None] = nullcontext()
    if cluster is None:
        needs = {
            method.name: max(
                trial_bytes(method, example, labels, features.shape[1])
                for example in examples.values()
            )
            for method in methods
        }
        jobs, reservation = _reserve_for_jobs(memory or open_budget(Settings()), needs, jobs)

    n_trials = len(plan.sizes) * len(methods) * plan.repeats
    results: list[MethodFigures] = []
    with reservation, workers(jobs, cluster) as n_workers:
        # Whole trials keep the workers busy, unless they are few: then members' fits do.
        few = n_trials < n_workers
        run, mapper = (starmap, parallel_map) if few else (parallel_starmap, map)
        calls = (
            (features, labels, comparator, drawn, _reseeded(method, repeat), options, mapper)
            for size in plan.sizes
            for method in methods
            for repeat, drawn in enumerate(plan.splits(size))
        )
        outcomes = []
        for done, outcome in enumerate(run(run_trial, calls), 1):
            outcomes.append(outcome)
            progress(done / n_trials)
            if len(outcomes) == plan.repeats:
                which_size, which_method = divmod(len(results), len(methods))
                size, method = plan.sizes[which_size], methods[which_method]
                enrolled = len(np.unique(labels[examples[size].gallery]))
                results.append(
                    summarise(
                        method,
                        outcomes,
                        labels,
                        groups or {},
                        size=size,
                        n_subjects=enrolled,
                        embedder=embedder,
                    )
                )
                outcomes = []
        verification = verification_figures(features, labels, comparator, embedder)

    subjects, counts = np.unique(labels, return_counts=True)
    return Evaluation(
        results=results,
        verification=verification,
        features=kind,
        embedder=embedder,
        protocol=plan.protocol,
        repeats=plan.repeats,
        seed=options.seed,
        false_match_rate=options.false_match_rate,
        image_count=len(labels),
        subject_count=len(subjects),
        duplicate_images=len(features) - len({_digest(row) for row in features}),
        images_needed=plan.images_needed,
        skipped_subjects=[
            SkippedSubject(subject=str(subject), image_count=count)
            for subject, count in zip(subjects.tolist(), counts.tolist(), strict=True)
            if count < plan.images_needed
        ],
        failed_to_enroll=[],
    )


def _reseeded(method: Method, repeat: int) -> Method:
    """Each repeat draws new members, so that no figure rests on one lucky draw."""
    if "seed" not in method.params:
        return method
    return type(method)(**method.params | {"seed": (method.params["seed"] + repeat) % 2**32})


def _reserve_for_jobs(
    memory: MemoryBudget, needs: dict[str, int], most_jobs: int
) -> tuple[int, AbstractContextManager[None]]:
    """As many jobs as fit now, but at least one, and their reservation."""
    hungriest = max(needs, key=needs.__getitem__)
    needed, what = needs[hungriest], f"Evaluating {hungriest}"
    require_memory(memory, needed, what)
    jobs = max(1, min(most_jobs, memory.free() // needed))
    return jobs, reserved_for_fit(memory, jobs * needed, what)


def _digest(row: Floats) -> bytes:
    return hashlib.sha256(row.tobytes()).digest()
