"""Resolution of the names that options such as `--models` take."""

from collections.abc import Iterable, Mapping, Sequence

from lssvm_bench.errors import UserError, format_suggestion

#: Each accepted name with the labels that it selects, or names that select only themselves.
type Choices = Mapping[str, list[str]] | Iterable[str]


def resolve_names(option: str, values: Sequence[str], choices: Choices) -> list[str]:
    """Return the labels that the comma-separated `values` of `option` select, in that order."""
    if not isinstance(choices, Mapping):
        choices = {name: [name] for name in choices}
    labels: list[str] = []
    for value in values:
        tokens = value.rstrip(", ").split(",")
        while tokens:
            # A label may itself contain commas, so match the longest known prefix.
            for length in range(len(tokens), 0, -1):
                if (name := ",".join(tokens[:length]).strip()) in choices:
                    break
            else:
                hint = format_suggestion(name, choices)
                raise UserError(f"{option}: unknown name {name!r}. {hint}")
            labels += choices[name]
            del tokens[:length]
    return list(dict.fromkeys(labels))
