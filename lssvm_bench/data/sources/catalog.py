"""The catalog of UCI datasets that a config can select by name."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from pathlib import PurePath

from lssvm_bench.data.sources import uci121
from lssvm_bench.data.sources.generators import GENERATORS
from lssvm_bench.data.spec import DatasetSpec
from lssvm_bench.errors import UserError, format_suggestion


@dataclass(frozen=True)
class CatalogEntry:
    """A public dataset, whose last column is the target."""

    summary: str
    rows: int
    features: int
    creators: str
    doi: str | None
    #: The indices of the categorical features.
    categorical: Iterable[int] = ()
    #: Set if the dataset is downloaded instead of bundled.
    openml_id: int | None = None
    #: The stem of the bundled file, if it differs from the dataset's name.
    file: str | None = None
    #: Maps the file's labels to class names. Labels with the same name are merged.
    relabel: dict[str, str] = field(default_factory=dict)
    #: A note that is shown with every result on the dataset.
    caveat: str | None = None

    @property
    def bundled(self) -> bool:
        return self.openml_id is None

    @property
    def credit(self) -> str:
        if self.doi is None:
            return self.creators
        return f"{self.creators}. UCI Machine Learning Repository, doi:{self.doi}"


_CMC = CatalogEntry(
    "Contraceptive method choice: no use (1), long-term (2), short-term (3)",
    1473, 9, "T.-S. Lim", "10.24432/C59W2D", (1, 2, 4, 5, 6, 7, 8), file="cmc",
)  # fmt: skip

# fmt: off
CATALOG = {
    "wdbc": CatalogEntry(
        "Breast cancer Wisconsin (diagnostic)",
        569, 30, "W. Wolberg, O. Mangasarian, N. Street", "10.24432/C5DW2B",
    ),
    "cmc": replace(
        _CMC,
        summary="Contraceptive method choice: no use against the rest",
        relabel={"1": "no use", "2": "use", "3": "use"},
    ),
    "cmc-3": _CMC,
    "kr-vs-kp": CatalogEntry(
        "Chess endgames: king and rook against king and pawn",
        3196, 36, "A. Shapiro (donor R. Holte)", "10.24432/C5DK5C", range(36),
    ),
    "magic": CatalogEntry(
        "MAGIC gamma telescope",
        19020, 10, "R. K. Bock (donor P. Savicky)", "10.24432/C52C8B",
    ),
    "breast-w": CatalogEntry(
        "Breast cancer Wisconsin (original): benign (2), malignant (4)",
        699, 9, "W. Wolberg", "10.24432/C5HP4Z",
    ),
    "bupa": CatalogEntry(
        "BUPA liver disorders",
        345, 6, "BUPA Medical Research Ltd (donor R. S. Forsyth)", "10.24432/C54G67",
        caveat="The target is the selector column, as in most papers: "
        "it marks a train/test split and is not a diagnosis.",
    ),
    "german": CatalogEntry(
        "German credit (Statlog): good (1), bad (2)",
        1000, 20, "H. Hofmann", "10.24432/C5NC77", (0, 2, 3, 5, 6, 8, 9, 11, 13, 14, 16, 18, 19),
    ),
    "haberman": CatalogEntry(
        "Haberman's survival: five years or more (1), less (2)",
        306, 3, "S. Haberman", "10.24432/C5XK51",
    ),
    "hepatitis": CatalogEntry(
        "Hepatitis: die (1), live (2)",
        155, 19, "G. Gong (donor), B. Cestnik", "10.24432/C5Q59J", (*range(1, 13), 18),
    ),
    "ionosphere": CatalogEntry(
        "Radar returns from the ionosphere",
        351, 34, "V. Sigillito, S. Wing, L. Hutton, K. Baker", "10.24432/C5W01B",
    ),
    "sonar": CatalogEntry(
        "Sonar: mines against rocks",
        208, 60, "T. Sejnowski, R. P. Gorman", "10.24432/C5T01Q",
    ),
    "tic-tac-toe": CatalogEntry(
        "Tic-tac-toe endgames",
        958, 9, "D. Aha", "10.24432/C5688J", range(9),
    ),
    "votes": CatalogEntry(
        "Congressional voting records, 1984",
        435, 16, "J. Schlimmer (Congressional Quarterly Almanac)", "10.24432/C5C01P", range(16),
    ),
    "wine": CatalogEntry(
        "Wine: three cultivars",
        178, 13, "S. Aeberhard, M. Forina", "10.24432/C5PC7J",
    ),
    "australian": CatalogEntry(
        "Australian credit approval (Statlog)",
        690, 14, "R. Quinlan", "10.24432/C59012", (0, 3, 4, 5, 7, 8, 10, 11),
    ),
    "banknote": CatalogEntry(
        "Banknote authentication",
        1372, 4, "V. Lohweg", "10.24432/C55P57",
    ),
    "heart-statlog": CatalogEntry(
        "Heart disease (Statlog)",
        270, 13, "The Statlog project", "10.24432/C57303", (1, 2, 5, 6, 8, 10, 12),
    ),
    "pima": CatalogEntry(
        "Pima Indians diabetes",
        768, 8, "NIDDK; Smith et al. 1988 (donor V. Sigillito)", None, openml_id=37,
    ),
    "spambase": CatalogEntry(
        "Spam e-mail",
        4601, 57, "M. Hopkins, E. Reeber, G. Forman, J. Suermondt", "10.24432/C53G6X",
    ),
}
# fmt: on

#: The abbreviations used by Wang, Liu and Ma.
ALIASES = {"bc": "wdbc", "kk": "kr-vs-kp", "mgt": "magic"}


def get_canonical_name(name: str) -> str:
    """Lowercase `name` and resolve an alias. The result need not be in `CATALOG`."""
    return ALIASES.get(name.lower(), name.lower())


def check_dataset_name(spec: DatasetSpec) -> None:
    """Raise UserError if `spec.generator` or `spec.name` is unknown."""
    if spec.generator is not None and spec.generator not in GENERATORS:
        hint = format_suggestion(spec.generator, GENERATORS)
        raise UserError(f"{spec.generator} is not a generator. {hint}")
    if uci121.is_collection_name(spec.name):
        uci121.select_members(str(spec.name))
        return
    if spec.name is None or spec.name in GENERATORS or get_canonical_name(spec.name) in CATALOG:
        return
    hint = format_suggestion(spec.name, [*CATALOG, *ALIASES, *GENERATORS, uci121.ALL])
    if PurePath(spec.name).suffix:
        hint = f"For a file, write {{path: {spec.name}}}."
    raise UserError(f"{spec.name} is not in the catalog. {hint}")
