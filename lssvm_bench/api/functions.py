"""`lssvm_bench.run` and `lssvm_bench.open_run`."""

import re
from collections.abc import Mapping, Sequence
from numbers import Integral
from pathlib import Path
from typing import Any

from lssvm_bench.api.results import Results
from lssvm_bench.api.running import run_experiment
from lssvm_bench.errors import UserError
from lssvm_bench.experiment.config.loading import load_config
from lssvm_bench.experiment.origin import RunOrigin
from lssvm_bench.experiment.progress import log_status
from lssvm_bench.experiment.run import RunOptions
from lssvm_bench.experiment.store.result_store import ResultStore
from lssvm_bench.experiment.stored_run import load_run
from lssvm_bench.formatting import format_count
from lssvm_bench.metrics import METRICS
from lssvm_bench.names import resolve_names

#: The command-line options that error messages name, which are parameters of `run` here.
_OPTION_PATTERN = re.compile(r"(?<!\S)--(out|jobs|datasets|models|data-dir|scheduler|fresh)\b")


def run(
    config: str | Path | Mapping[str, Any],
    out: str | Path | None = None,
    jobs: int | None = None,
    *,
    datasets: str | Sequence[str] | None = None,
    models: str | Sequence[str] | None = None,
    data_dir: str | Path | None = None,
    scheduler: str | None = None,
    fresh: bool = False,
    debug: bool = False,
) -> Results:
    """Run the tasks of a config that have no stored result, and write the outputs.

    This is `lssvm-bench run`, with the same result store and the same files.

    Parameters
    ----------
    config : str, Path or dict
        A YAML file, the name of a bundled config, or a dict with the same keys. In a dict, a
        dataset can be `{"data": frame, "target": "class"}`, and a model can be an estimator or
        an estimator class.
    out : str or Path, optional
        The output directory. The default is `results/NAME`.
    jobs : int, optional
        The number of concurrent tasks. The default is as many as the cores and memory allow.
    datasets, models : str or list of str, optional
        The labels to train. The default is all.
    data_dir : str or Path, optional
        A directory to search for catalog datasets before downloading them.
    scheduler : str, optional
        The address of a Dask scheduler to run on.
    fresh : bool, default=False
        Whether to recompute stored results.
    debug : bool, default=False
        Whether to print the traceback of each failed fold.

    Returns
    -------
    Results

    Raises
    ------
    UserError
        If the config or the data is invalid, before any training. A failed fold does not raise:
        it is logged to standard error, and its message is in the column `error` of `folds`.

    Examples
    --------
    >>> from tempfile import TemporaryDirectory
    >>> import lssvm_bench
    >>> config = {
    ...     "datasets": ["wine"],
    ...     "models": [{"model": "lssvm", "grid": {"C": [1, 8]}}, "sklearn.svm.SVC"],
    ...     "evaluation": {"folds": 2, "inner_folds": 2},
    ... }
    >>> with TemporaryDirectory() as directory:
    ...     results = lssvm_bench.run(config, out=directory, jobs=1)
    ...     reopened = lssvm_bench.open_run(directory, metrics="mcc")
    >>> results
    <Run experiment: 4 of 4 folds>
    >>> bool(results.summary["accuracy_mean"].min() > 0.9)
    True
    >>> reopened.metrics
    ['mcc']
    >>> results.refit("wine", "lssvm").classes_
    array([1, 2, 3])
    """
    if jobs is not None and not (isinstance(jobs, Integral) and jobs > 0):
        raise UserError(f"`jobs` must be a positive integer, or None for all cores; got {jobs!r}.")
    if not isinstance(config, str | Path | Mapping):
        raise UserError(
            '`config` must be a path, a name, or a dict such as {"datasets": [{"data": frame, '
            f'"target": "class"}}], "models": ["lssvm"]}}; got a {type(config).__name__}.'
        )
    options = RunOptions(
        out=None if out is None else Path(out).expanduser(),
        jobs=None if jobs is None else int(jobs),
        datasets=_to_list(datasets),
        models=_to_list(models),
        data_dir=None if data_dir is None else Path(data_dir).expanduser().absolute(),
        scheduler=scheduler,
        fresh=fresh,
        debug=debug,
    )
    try:
        result = run_experiment(load_config(config), options)
    except UserError as error:
        message = _OPTION_PATTERN.sub(lambda match: f"`{match[1].replace('-', '_')}=`", str(error))
        raise UserError(message) from (error if debug else None)
    log_status(f"Results are in {result.output_directory}: start with report.html.")
    if result.n_failed:
        log_status(
            f"{format_count(result.n_failed, 'fold')} failed or timed out: see the column "
            "`error` of `folds`. The same call retries them, and `debug=True` shows tracebacks."
        )
    return _load_results(result.output_directory, (), result.origin)


def open_run(folder: str | Path, metrics: str | Sequence[str] = ()) -> Results:
    """Load a stored run, finished or not. Nothing is trained or written.

    `lssvm_bench.run` has an example.

    Parameters
    ----------
    folder : str or Path
        The output directory of the run.
    metrics : str or list of str, optional
        Metrics that replace those of the config. They are computed from the stored predictions.

    Returns
    -------
    Results
    """
    names = resolve_names("metrics", _to_list(metrics), list(METRICS))
    return _load_results(Path(folder).expanduser(), names)


def _to_list(names: str | Sequence[str] | None) -> Sequence[str]:
    return [names] if isinstance(names, str) else names or ()


def _load_results(
    directory: Path, metrics: Sequence[str], origin: RunOrigin | None = None
) -> Results:
    # Arrays are read on demand, possibly after a change of the working directory.
    store = ResultStore(directory.absolute())
    fields = vars(load_run(store, metrics))
    return Results(**fields, folder=store.directory, origin=origin or RunOrigin.load(store))
