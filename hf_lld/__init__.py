"""Train text classifiers on noisy labels, find the wrong ones, and insert sentences where they belong."""

import sys
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

from hf_lld.version import __version__

if TYPE_CHECKING:
    from hf_lld.audit.auditing import audit_labels
    from hf_lld.audit.result import LabelAudit
    from hf_lld.corpora.loading import load_dataset
    from hf_lld.errors import InputError
    from hf_lld.insertion.registration import InsertGNNConfig, InsertGNNForSentenceInsertion, InsertionProcessor
    from hf_lld.labels.noise import add_label_noise
    from hf_lld.textcnn.building import build_textcnn
    from hf_lld.textcnn.registration import TextCNNConfig, TextCNNForSequenceClassification
    from hf_lld.trainers.consensus_config import ConsensusConfig
    from hf_lld.trainers.consensus_trainer import ConsensusTrainer
    from hf_lld.trainers.lld_config import LLDConfig
    from hf_lld.trainers.lld_trainer import LLDTrainer

__all__ = [
    "ConsensusConfig",
    "ConsensusTrainer",
    "InputError",
    "InsertGNNConfig",
    "InsertGNNForSentenceInsertion",
    "InsertionProcessor",
    "LLDConfig",
    "LLDTrainer",
    "LabelAudit",
    "TextCNNConfig",
    "TextCNNForSequenceClassification",
    "__version__",
    "add_label_noise",
    "audit_labels",
    "build_textcnn",
    "load_dataset",
]

_MODULES = {
    "ConsensusConfig": "trainers.consensus_config",
    "ConsensusTrainer": "trainers.consensus_trainer",
    "InputError": "errors",
    "InsertGNNConfig": "insertion.registration",
    "InsertGNNForSentenceInsertion": "insertion.registration",
    "InsertionProcessor": "insertion.registration",
    "LLDConfig": "trainers.lld_config",
    "LLDTrainer": "trainers.lld_trainer",
    "LabelAudit": "audit.result",
    "TextCNNConfig": "textcnn.registration",
    "TextCNNForSequenceClassification": "textcnn.registration",
    "add_label_noise": "labels.noise",
    "audit_labels": "audit.auditing",
    "build_textcnn": "textcnn.building",
    "load_dataset": "corpora.loading",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'hf_lld' has no attribute {name!r}")
    return getattr(import_module(f"hf_lld.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return __all__


def _is_our_command() -> bool:
    program = sys.argv[0] if sys.argv else ""
    return Path(program).stem == "hf-lld" or (program == "-m" and sys.orig_argv[-len(sys.argv)] == "hf_lld")


# After `import hf_lld`, the Auto classes and `pipeline` must know our models. That takes seconds, so the command
# leaves it to the moment when it needs one.
if not _is_our_command():
    import_module("hf_lld.insertion.registration")
    import_module("hf_lld.textcnn.registration")
