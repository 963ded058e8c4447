"""Every kind of job. Servers run those listed here, and the API describes them."""

from typing import Any

from facespace.service.evaluation.job import EVALUATE
from facespace.service.evaluation.versions import COMPARE
from facespace.service.features.recompute import RECOMPUTE
from facespace.service.jobs.kind import JobKind
from facespace.service.models.training import REFIT, TRAIN
from facespace.service.transfer.importing import IMPORT

_ALL: list[JobKind[Any]] = [TRAIN, REFIT, RECOMPUTE, IMPORT, EVALUATE, COMPARE]

KINDS = {kind.name: kind for kind in _ALL}
