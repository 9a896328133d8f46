"""The evaluation protocols by config name."""

from lssvm_bench.experiment.protocols.base import EvaluationProtocol
from lssvm_bench.experiment.protocols.cross_validation import BestOfGrid, FixedTuning, Nested
from lssvm_bench.experiment.protocols.holdout import Holdout, Overlap

PROTOCOLS: dict[str, EvaluationProtocol] = {
    protocol.name: protocol
    for protocol in (Nested(), Holdout(), BestOfGrid(), Overlap(), FixedTuning())
}
