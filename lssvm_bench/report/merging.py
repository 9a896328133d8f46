"""Merging of several runs into one, such that equal labels denote equal datasets and models.

Two datasets share a label only if they have the same data and splits, and two models only if they
have the same settings. Other label collisions are resolved by appending the name of the run.
"""

import math
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

from lssvm_bench.experiment.record import DatasetInfo, ModelInfo, Record
from lssvm_bench.experiment.store.migration import is_same_split
from lssvm_bench.experiment.store.run import CellKey, FoldRows, Run

#: (protocol, repeat, fold)
type _SplitKey = tuple[str, int, int]
type _Renames = dict[str, str]


class RunAlignment:
    """A run, with the merged description of each of its datasets and models by original label."""

    def __init__(self, run: Run) -> None:
        self.run = run
        self.datasets = {dataset.label: dataset for dataset in run.datasets}
        self.models = {model.label: model for model in run.models}

    @cached_property
    def ok_records(self) -> list[Record]:
        return [record for record in self.run.current().records if record.status == "ok"]

    @cached_property
    def split_records(self) -> dict[str, dict[_SplitKey, Record]]:
        """One successful record for each split, by dataset label."""
        records: dict[str, dict[_SplitKey, Record]] = {label: {} for label in self.datasets}
        for record in self.ok_records:
            records[record.dataset][record.protocol, record.repeat, record.fold] = record
        return records

    def rename_labels(self) -> Run:
        """Return the run with the merged labels in its config, records and cell keys."""
        run = self.run
        datasets = {old: info.label for old, info in self.datasets.items()}
        models = {old: info.label for old, info in self.models.items()}
        old_datasets = {new: old for old, new in datasets.items()}
        old_models = {new: old for old, new in models.items()}

        def rename_record(record: Record, datasets: _Renames, models: _Renames) -> Record:
            return replace(record, dataset=datasets[record.dataset], model=models[record.model])

        config = run.config | {
            section: [
                entry | {"label": mapping.get(entry["label"], entry["label"])}
                for entry in run.config.get(section, [])
            ]
            for section, mapping in (("datasets", datasets), ("models", models))
        }
        report = config["report"] = dict(run.config.get("report") or {})
        if report.get("control") in models:
            report["control"] = models[report["control"]]
        report["comparisons"] = {
            name: [[models.get(model, model) for model in pair] for pair in pairs]
            for name, pairs in report.get("comparisons", {}).items()
        }
        return replace(
            run,
            config=config,
            datasets=list(self.datasets.values()),
            models=list(self.models.values()),
            expected={(datasets[d], models[m], p): n for (d, m, p), n in run.expected.items()},
            out_of_date=frozenset((datasets[d], models[m], p) for d, m, p in run.out_of_date),
            records=[rename_record(record, datasets, models) for record in run.records],
            arrays=lambda record: run.arrays(rename_record(record, old_datasets, old_models)),
            splits=lambda dataset, protocol: run.splits(old_datasets[dataset], protocol),
        )


def align_runs(runs: Sequence[Run]) -> list[RunAlignment]:
    """Assign the merged labels. The names of `runs` must be distinct."""
    alignments = [RunAlignment(run) for run in runs]
    _assign_labels({each: each.datasets for each in alignments}, _is_same_dataset)
    _assign_labels({each: each.models for each in alignments}, _is_same_model)
    return alignments


def _assign_labels[Info: (DatasetInfo, ModelInfo)](
    infos: Mapping[RunAlignment, dict[str, Info]],
    is_same: Callable[[RunAlignment, str, RunAlignment, str], bool],
) -> None:
    """Group the equivalent entries of `infos`; give each group one uniquely labeled description."""
    groups: list[dict[RunAlignment, str]] = []
    for run, labels in infos.items():
        for label in labels:
            for group in groups:
                # An entry with one of the group's labels has priority over the run's other entries.
                can_join = label in group.values() or labels.keys().isdisjoint(group.values())
                matches = (is_same(run, label, *member) for member in group.items())
                if run not in group and can_join and all(matches):
                    group[run] = label
                    break
            else:
                groups.append({run: label})
    # Prefer a description with `base`, so that a level of a noise sweep stays in its sweep.
    representatives = [
        min(group.items(), key=lambda item: not getattr(infos[item[0]][item[1]], "base", None))
        for group in groups
    ]
    label_counts = Counter(label for _, label in representatives)
    used_labels = set(label_counts)
    for group, (run, label) in zip(groups, representatives, strict=True):
        info = infos[run][label]
        fields: tuple[str, ...] = (
            ("base",) if isinstance(info, DatasetInfo) else ("title", "series")
        )
        while label_counts[label] > 1 and info.label in used_labels:
            suffixed: dict[str, Any] = {
                field: f"{text} ({run.run.name})"
                for field in ("label", *fields)
                if (text := getattr(info, field))
            }
            info = replace(info, **suffixed)
        used_labels.add(info.label)
        for member, member_label in group.items():
            infos[member][member_label] = info


def _is_same_dataset(a: RunAlignment, label_a: str, b: RunAlignment, label_b: str) -> bool:
    def get_identity(alignment: RunAlignment, label: str) -> tuple[object, ...]:
        info = alignment.datasets[label]
        noise = info.label_noise, info.feature_noise
        noise_seed = alignment.run.config["seed"] if any(noise) else None
        classes = info.classes, info.positive_class, info.positive_named
        return info.digest, classes, noise, noise_seed

    if get_identity(a, label_a) != get_identity(b, label_b):
        return False
    counts_a, counts_b = _count_splits(a.run, label_a), _count_splits(b.run, label_b)
    if any(counts_a[protocol] != counts_b[protocol] for protocol in counts_a.keys() & counts_b):
        return False
    splits_a, splits_b = a.split_records[label_a], b.split_records[label_b]
    shared_keys = splits_a.keys() & splits_b
    return all(is_same_split(a.run, splits_a[key], b.run, splits_b[key]) for key in shared_keys)


def _count_splits(run: Run, label: str) -> dict[str, int]:
    return {protocol: n for (dataset, _, protocol), n in run.expected.items() if dataset == label}


def _is_same_model(a: RunAlignment, label_a: str, b: RunAlignment, label_b: str) -> bool:
    if label_a != label_b or _get_model_settings(a, label_a) != _get_model_settings(b, label_b):
        return False
    # Equal settings can hide a code change, which shows up on the folds that both runs evaluated.
    scores_a, scores_b = _get_accuracies(a, label_a), _get_accuracies(b, label_b)
    return all(math.isclose(scores_a[key], scores_b[key]) for key in scores_a.keys() & scores_b)


def _get_model_settings(alignment: RunAlignment, label: str) -> list[object]:
    config, info = alignment.run.config, alignment.models[label]
    entry: dict[str, Any] = next((e for e in config.get("models", []) if e["label"] == label), {})
    tuned_names = {*record.grid for record in alignment.ok_records if record.model == label}
    return [
        (info.name, info.params, info.external, tuned_names),
        (entry.get("grid"), entry.get("search_rows")),
        (config["scale"], config["encoding"], config["evaluation"]["inner_folds"]),
        config.get("metrics", alignment.run.metrics)[0],
    ]


def _get_accuracies(alignment: RunAlignment, label: str) -> dict[tuple[str, str, int, int], float]:
    return {
        (alignment.datasets[r.dataset].label, r.protocol, r.repeat, r.fold): r.metrics["accuracy"]
        for r in alignment.ok_records
        if r.model == label
    }


def concatenate_runs(runs: list[Run]) -> Run:
    """Combine relabeled runs with disjoint cells, which may repeat datasets and models.

    The result has the config of `runs[0]`, with the `report` sections merged.
    """
    sources: dict[CellKey, Run] = {cell: run for run in runs for cell in run.expected}

    def read_splits(dataset: str, protocol: str) -> list[FoldRows]:
        matching = (r for r in runs if protocol in _count_splits(r, dataset))
        return next(filter(None, (run.splits(dataset, protocol) for run in matching)), [])

    reports = [run.config.get("report") or {} for run in runs]
    comparisons: dict[str, list[list[str]]] = {}
    for name, pairs in (*report.get("comparisons", {}).items() for report in reports):
        comparisons.setdefault(name, []).extend(pairs)
    merged_report = {
        "tables": list(dict.fromkeys(*r.get("tables", []) for r in reports)),
        "figures": list(dict.fromkeys(*r.get("figures", []) for r in reports)),
        "surface": list(dict.fromkeys(*map(tuple, r.get("surface", [])) for r in reports)),
        "comparisons": comparisons,
        "control": next(filter(None, (r.get("control") for r in reports)), None),
        "note": " ".join(dict.fromkeys(filter(None, (r.get("note") for r in reports)))) or None,
    }
    return replace(
        runs[0],
        name=" + ".join(run.name for run in runs),
        config=runs[0].config | {"report": merged_report},
        datasets=[*run.datasets for run in runs],
        models=[*run.models for run in runs],
        protocols=list(dict.fromkeys(*run.protocols for run in runs)),
        expected={**run.expected for run in runs},
        out_of_date=frozenset(*run.out_of_date for run in runs),
        records=[*run.records for run in runs],
        arrays=lambda r: sources[r.cell].arrays(r),
        splits=read_splits,
        published=list({tuple(v.items()): v for run in runs for v in run.published}.values()),
        parts=runs,
    )
