"""The papers' experiments, through the same code as `facespace evaluate`."""

import functools

from benchmarks.harness import print_table
from facespace.core.threshold import PixelComparator
from facespace.service.evaluation import EvaluationOptions, evaluate
from facespace.service.evaluation.photos import read_folders
from facespace.service.runtime.spaces import SFACE
from facespace.vision import PixelExtractor, Preparation
from tests.matching.sets import faces_of
from tests.support.assets import DATA_SETS

SIZES = {"orl": (92, 112), "yale": (40, 30), "yaleb": (42, 48)}
NAMES = {"orl": "ORL", "yaleb": "Yale B"}


@functools.cache
def photos(data_set):
    width, height = SIZES[data_set]
    extractor = PixelExtractor(Preparation(width=width, height=height))
    return read_folders([DATA_SETS / data_set], extractor)


def run(data_set, **options):
    settings = EvaluationOptions(**{"false_match_rate": 1, "ensemble_study": False} | options)
    faces = photos(data_set)
    return evaluate(faces.features, faces.labels, PixelComparator(), settings).model_dump()[
        "results"
    ]


def percent(share):
    return "–" if share is None else f"{100 * share:.1f}"


def orl():
    sizes = list(range(1, 10))
    rows = [["IFFace, as published", "", 74, *[""] * 6, 96]]
    for method, params in [
        ("ifface", {}),
        ("ifface", {"components": 15}),
        ("ifface", {"selection_ratio": 0.2}),
        ("fisherfaces", {}),
        ("eigenfaces", {}),
        ("random-subspace", {}),
        ("random-sampling-lda", {}),
        ("ifface-regularized", {}),
        ("nearest-mean", {}),
    ]:
        results = run("orl", method=method, params=params, train_per_subject=sizes, repeats=50)
        name = f"`{method}`" + "".join(f", `{key}` {value}" for key, value in params.items())
        rows.append([name, *(percent(result["rank_one"]) for result in results)])
    print_table(["Images for each subject", *sizes], rows)


def yale():
    sizes, n_subjects = [2, 5, 8], 15

    def solved(method, size, **params):
        options = {"method": method, "params": params, "train_per_subject": size, "repeats": 1000}
        return percent(1 - run("yale", **options)[0]["failed_repeats"] / options["repeats"])

    def fisherfaces(fewer):
        return (
            solved("fisherfaces", k, pca_components=n_subjects * (k - 1) - fewer) for k in sizes
        )

    def at_most_one_pair(size):
        """Nine subjects have one photo twice among their eleven."""
        both = size * (size - 1) / (11 * 10)
        return percent((1 - both) ** 9 + 9 * both * (1 - both) ** 8)

    rows = [
        ["Fisherfaces, as published", 99.4, 73.6, 21.4],
        ["`fisherfaces`, PCA to N − c − 1 as in the paper", *fisherfaces(1)],
        ["Chance of drawing at most one identical pair", *map(at_most_one_pair, sizes)],
        ["`fisherfaces`, PCA to N − c, the default", *fisherfaces(0)],
        ["`ifface`", *(solved("ifface", size) for size in sizes)],
    ]
    print_table(["Images for each subject", *sizes], rows)


def ensembles():
    def row(data_set, protocol, keep):
        common = {"protocol": protocol, "train_per_subject": 5, "repeats": 20}
        variants = [
            ("eigenfaces", {}),
            ("random-subspace", {}),
            ("random-subspace", {"combine": "vote"}),
            ("random-subspace", {"subsample": 0.5}),
        ]
        results = [
            run(data_set, method=method, params={"keep": keep, **params}, **common)[0]
            for method, params in variants
        ]
        trained_on = "the gallery" if protocol == "closed-set" else "other people"
        return [NAMES[data_set], trained_on, keep, *(percent(r["rank_one"]) for r in results)]

    settings = [("closed-set", 1), ("closed-set", 0.6), ("separate-subjects", 1)]
    print_table(
        ["Data", "Trained on", "`keep`", "One classifier", "Ensemble", "Voting", "`subsample` 0.5"],
        (row(data_set, *setting) for data_set in ("yaleb", "orl") for setting in settings),
    )


def fractions():
    rows = []
    for data_set in ("yaleb", "orl"):
        [result] = run(
            data_set,
            method="random-subspace",
            params={"keep": 1},
            train_per_subject=5,
            repeats=20,
            ensemble_study=True,
            fractions=[0.1, 0.25, 0.4, 0.5, 0.9],
        )
        for study in result["ensemble"]["by_fraction"]:
            by_size = dict(zip(study["members"], study["rank_one"], strict=True))
            spread = study["member_spread"]
            rows.append(
                [
                    NAMES[data_set],
                    study["fraction"],
                    *(percent(by_size[size]) for size in (1, 10, 100)),
                    f"{percent(spread['minimum'])} to {percent(spread['maximum'])}",
                    percent(study["diversity"]["disagreement"]),
                ]
            )
    header = ["Data", "`fraction`", "1 member", "10", "100", "Members' range", "Two disagree"]
    print_table(header, rows)


def on_embeddings():
    """What each method adds to SFace, at a threshold that is chosen by looking at the strangers."""
    methods = ["nearest-mean", "ifface-regularized", "ifface", "random-subspace"]

    def row(name, size):
        faces = faces_of(name)
        faces = faces.only(faces.enrollable)
        settings = EvaluationOptions(
            method=methods,
            protocol="open-set",
            train_per_subject=size,
            repeats=10,
            false_match_rate=1,
            ensemble_study=False,
        )
        results = evaluate(faces.features, faces.person, SFACE, settings).model_dump()["results"]
        curves = {result["method"]: result["open_set"] for result in results}
        missed = (curves[each]["fnir"][curves[each]["fpir"].index(0.01)] for each in methods)
        return f"{name}: {results[0]['subjects']} × {size}", *(percent(1 - m) for m in missed)

    rows = [row("LFW", 3), row("Bollywood", 3), row("Yale B", 3), row("Yale B", 8)]
    print_table(["Gallery", *(f"`{each}`" for each in methods)], rows)
