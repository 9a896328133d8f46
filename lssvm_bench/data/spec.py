"""The schema of a dataset entry in a config."""

import hashlib
from pathlib import PurePath
from typing import Annotated, Any, Literal, Self

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    StrictInt,
    StrictStr,
    field_serializer,
    field_validator,
    model_validator,
)
lazy from pandas.util import hash_pandas_object

COMPRESSED_SUFFIXES = (".gz", ".bz2", ".xz", ".zip")
SOURCES = ("name", "path", "openml", "generator", "data")

FILE_OPTIONS = ("test_path", "header", "skip_rows", "separator", "sheet", "variable")
_COLUMN_OPTIONS = ("target", "drop", "keep", "categorical", "missing", "match_case", "fold_column")
_SOURCES_BY_OPTION = {
    **dict.fromkeys(FILE_OPTIONS, ("path",)),
    **dict.fromkeys((*_COLUMN_OPTIONS, "groups"), ("name", "path", "openml", "data")),
    "decimal": ("path", "data"),
    **dict.fromkeys(("rows", "test_rows"), ("generator",)),
    "version": ("openml",),
}


def _coerce_text(value: Any) -> Any:
    return str(value) if isinstance(value, int | float | PurePath) else value


def _coerce_list(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else [value]


def _resolve_separator(value: Any) -> Any:
    return {"tab": "\t", "\\t": "\t", "space": " "}.get(str(value), value)


def hash_frame(frame: Any) -> str:
    """Return the SHA-256 of a DataFrame's column names, dtypes, index and cells."""
    digest = hashlib.sha256(repr(list(frame.dtypes.astype(str).items())).encode())
    try:
        hashes = hash_pandas_object(frame)
    except TypeError:  # unhashable cells, such as lists, are read as their text
        hashes = hash_pandas_object(frame.map(str))
    digest.update(hashes.to_numpy().data)
    return digest.hexdigest()


Text = Annotated[str, BeforeValidator(_coerce_text)]
Texts = Annotated[tuple[Text, ...], BeforeValidator(_coerce_list)]
#: A column name or a zero-based index; -1 is the last column.
ColumnKey = StrictInt | StrictStr
ColumnKeys = Annotated[tuple[ColumnKey, ...], BeforeValidator(_coerce_list)]
Separator = Annotated[str, Field(pattern=r"^[\t -~]$"), BeforeValidator(_resolve_separator)]


class DatasetSpec(BaseModel):
    """A data source and the options for reading it. A plain string is a catalog name."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    name: Text | None = None
    path: Text | None = None
    openml: Annotated[StrictInt, Field(gt=0)] | StrictStr | None = None
    generator: str | None = None
    #: A pandas DataFrame. It is serialized as its shape and hash.
    data: Any = Field(default=None, repr=False)
    label: Text | None = None

    target: ColumnKey | None = None
    #: The labels that form the positive class; all others form the negative class.
    positive: Texts = ()
    drop: ColumnKeys = ()
    #: Columns to use as features even if they look like IDs, dates or groups.
    keep: ColumnKeys = ()
    categorical: ColumnKeys = ()
    #: Cell values that denote a missing value.
    missing: Texts | None = None
    #: Whether values that differ only in case are distinct.
    match_case: bool | None = None
    #: The column of group labels, or "none" if all rows are independent.
    groups: ColumnKey | None = None
    #: The column that assigns each row to a test fold.
    fold_column: ColumnKey | None = None

    test_path: Text | None = None
    header: bool | None = None
    skip_rows: Annotated[StrictInt, Field(ge=0)] | None = None
    separator: Separator | None = None
    decimal: Literal[".", ","] | None = None
    sheet: Text | None = None
    #: The name of the feature matrix in a MATLAB or NumPy file.
    variable: str | None = None

    version: Annotated[int, Field(gt=0)] | None = None

    #: The numbers of training rows and of additional test rows to generate.
    rows: Annotated[int, Field(ge=4)] | None = None
    test_rows: Annotated[int, Field(ge=0)] | None = None

    @model_validator(mode="before")
    @classmethod
    def _expand_name(cls, value: Any) -> Any:
        return {"name": value} if isinstance(value, str) else value

    @field_validator("data")
    @classmethod
    def _check_frame(cls, value: Any) -> Any:
        if value is not None and not (hasattr(value, "iloc") and hasattr(value, "columns")):
            actual = type(value).__name__
            raise ValueError(f"must be a DataFrame; got {actual}. For a file, use path.")
        return value

    @field_serializer("data")
    def _serialize_frame(self, frame: Any) -> str | None:
        if frame is None:
            return None
        return f"DataFrame of {frame.shape[0]} × {frame.shape[1]}, sha256 {hash_frame(frame)}"

    @model_validator(mode="after")
    def _check_source(self) -> Self:
        sources = [source for source in SOURCES if getattr(self, source) is not None]
        if len(sources) != 1:
            hint = " To set its name in tables, use label." if "name" in sources else ""
            raise ValueError(f"a dataset needs exactly one of {', '.join(SOURCES[:-1])}.{hint}")
        (actual,) = sources
        for option, supported in _SOURCES_BY_OPTION.items():
            if getattr(self, option) not in (None, ()) and actual not in supported:
                expected = " or ".join(source for source in supported if source != "data")
                raise ValueError(f"{option} requires {expected}; it cannot be used with {actual}.")
        return self

    @property
    def has_independent_rows(self) -> bool:
        """Whether the entry has `groups: none`."""
        return str(self.groups).casefold() == "none" and self.groups is not None

    @property
    def display_label(self) -> str:
        """The dataset's name in tables: `label`, or else a name derived from the source."""
        if self.label is not None:
            return self.label
        if self.path is not None:
            path = PurePath(self.path)
            return PurePath(path.stem).stem if path.suffix in COMPRESSED_SUFFIXES else path.stem
        if self.openml is not None:
            return f"openml-{self.openml}" if str(self.openml).isdigit() else str(self.openml)
        return str(self.name or self.generator or "data")
