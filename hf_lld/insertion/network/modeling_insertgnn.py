"""InsertGNN (Wu and Bai, 2021)."""

import os
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
import torch
from huggingface_hub import CommitInfo, HfApi
from torch import Tensor, nn
from torch.nn import functional
from transformers import PreTrainedModel, initialization
from transformers.utils import ModelOutput
from transformers.utils.hub import create_and_tag_model_card

from .configuration_insertgnn import SHIPPED_PRESETS, STAGES, InsertGNNConfig
from .direct_path import DirectPath, centred
from .evidence import FOLLOWING_BANDS, PLAIN, SENTENCE_BANDS
from .graph import COMPARISON_SIZE, SlotGraph, comparisons
from .layers import GlobalNetwork, LocalNetwork, scoring_layer
from .model_card import write_card

SHIPPED_MODELS = Path(__file__).parents[1] / "weights"
IGNORED_LABEL = -100
PUSH_OPTIONS = ("commit_message", "private", "token", "create_pr")


@dataclass
class SentenceInsertionOutput(ModelOutput):
    """The scores of a batch of questions.

    Args:
        loss: The weighted sum of the stages' losses, if there were labels.
        logits: Of shape `(questions, slots)`. Their softmax is the probability of each slot, and 0 for padding.
    """

    loss: Tensor | None = None
    logits: Tensor | None = None


class InsertGNNForSentenceInsertion(PreTrainedModel):
    """Scores the slots of a passage for a sentence, from the features that an `InsertionProcessor` makes.

    A global attention network, a local convolution network and a stage that fuses them each score every slot. With a
    language model, each of these scores corrects a direct, linear path from its evidence.

    Example:

    ```python
    >>> model = InsertGNNForSentenceInsertion.from_pretrained("accurate")
    >>> insert = pipeline("sentence-insertion", model=model)
    ```
    """

    config_class = InsertGNNConfig
    main_input_name = "part_embeddings"
    # The loss is a mean over the batch, which the Trainer must scale under gradient accumulation.
    accepts_loss_kwargs = False

    def __init__(self, config: InsertGNNConfig) -> None:
        super().__init__(config)
        node_size = config.embedding_size if config.format_version == 1 else COMPARISON_SIZE
        edge_size, width = None, config.hidden_size
        if config.language_model is not None:
            self.direct_path = DirectPath(config)
            node_size += config.evidence_size - PLAIN.stop
            edge_size = SENTENCE_BANDS.stop - SENTENCE_BANDS.start + (6 if config.bidirectional else 3)
        if "global" in config.stages:
            self.global_network = GlobalNetwork(config, node_size, edge_size)
        elif config.stages:
            self.projection = nn.Linear(node_size, width)
        if "local" in config.stages:
            self.local_network = LocalNetwork(config)
        if "fusion" in config.stages:
            self.fusion_network = GlobalNetwork(config, width, edge_size)
        if {"global", "fusion"} & set(config.stages):
            self.shared_mlp = nn.Sequential(nn.Linear(width, width), nn.Tanh(), scoring_layer(config, width))
        self.post_init()

    def _init_weights(self, module: nn.Module) -> None:
        # Scores start at zero beside a direct path, so that the network learns only what that path misses.
        starts_silent = self.config.language_model is not None and getattr(module, "out_features", None) == 1
        for name, parameter in module.named_parameters(recurse=False):
            if name == "evidence_weights":
                initialization.copy_(parameter, torch.arange(len(parameter), device=parameter.device) < PLAIN.stop)
            elif parameter.ndim == 1 or starts_silent:
                initialization.zeros_(parameter)
            else:
                initialization.xavier_uniform_(parameter)

    def forward(
        self,
        part_embeddings: Tensor,
        sentence_embedding: Tensor,
        slot_mask: Tensor | None = None,
        evidence: Tensor | None = None,
        states: Tensor | None = None,
        labels: Tensor | None = None,
        order_states: Tensor | None = None,
    ) -> SentenceInsertionOutput:
        """Return a logit for each slot, and the loss if there are labels.

        Args:
            part_embeddings: `(questions, slots + 1, embedding_size)`, with zeros for an empty part.
            sentence_embedding: `(questions, embedding_size)`.
            slot_mask: `(questions, slots)`, false for the padding after a question's last slot.
            evidence: `(questions, slots, evidence_size)`, if the model has a language model.
            states: `(questions, slots, state_depths * state_size)`, likewise.
            labels: `(questions,)`, the index of each right slot, or -100 to leave a question out of the loss.
            order_states: `(questions, slots, order_size)`, with zeros where the order model did not read.
        """
        self._check_inputs(part_embeddings, evidence, states, order_states)
        mask = torch.ones_like(part_embeddings[:, 1:, 0], dtype=torch.bool) if slot_mask is None else slot_mask.bool()
        direct = torch.zeros_like(mask, dtype=torch.float32)
        if self.config.language_model is None:
            evidence = None
        elif evidence is not None:
            # Only differences between slots matter, and large shared terms would cost precision.
            evidence = centred(evidence, mask)
            direct = self.direct_path(evidence, states, order_states)

        corrections = self._stage_scores(part_embeddings, sentence_embedding, mask, evidence)
        stage_logits = [direct + torch.zeros_like(direct).masked_scatter(mask, s.float()) for s in corrections]
        stage_logits = stage_logits or [direct]
        loss = None if labels is None else self._loss(stage_logits, mask, labels)
        logits = (stage_logits[-1] / self.config.temperature).masked_fill(~mask, torch.finfo(torch.float32).min)
        return SentenceInsertionOutput(loss=loss, logits=logits)

    @torch.inference_mode()
    def order_score(self, order_state: np.ndarray) -> float:
        """Return how well the order model finds a sentence to sit in one slot, on the scale of the logits."""
        return self.direct_path.order_scores(torch.from_numpy(order_state).to(self.device)).item()

    def _check_inputs(
        self, part_embeddings: Tensor, evidence: Tensor | None, states: Tensor | None, order_states: Tensor | None
    ) -> None:
        config = self.config
        if config.language_model is not None and evidence is None:
            raise ValueError(f"This model needs `evidence` from {config.language_model}. Use an InsertionProcessor.")
        inputs = {"embedding_size": part_embeddings, "state_size": states, "order_size": order_states}
        for setting, tensor in inputs.items():
            expected, found = getattr(config, setting), 0 if tensor is None else tensor.shape[-1]
            found //= config.state_depths if setting == "state_size" else 1
            if expected not in (0, found):
                raise ValueError(f"The config's {setting} is {expected}, but the features have width {found}.")

    def _stage_scores(self, parts: Tensor, sentence: Tensor, mask: Tensor, evidence: Tensor | None) -> list[Tensor]:
        """For each stage that was built, a score for each real slot."""
        stages, bidirectional = self.config.stages, self.config.bidirectional
        if not stages:
            return []
        graph = SlotGraph.from_mask(mask)
        if self.config.format_version == 1:
            part_nodes, slot_nodes = parts[graph.part_mask], sentence.repeat_interleave(mask.sum(dim=1), dim=0)
        else:
            of_parts, of_slots = comparisons(parts, sentence)
            part_nodes, slot_nodes = of_parts[graph.part_mask], of_slots[mask]
        # Not `self.dtype`, which looks for parameters: DataParallel's replicas have none.
        dtype = next(module for module in self.modules() if isinstance(module, nn.Linear)).weight.dtype
        edges, edge_features = graph.edges(bidirectional), None
        if evidence is not None:
            rows = evidence[mask].to(dtype)
            part_nodes = functional.pad(part_nodes, (0, self.config.evidence_size - PLAIN.stop))
            slot_nodes = torch.cat([slot_nodes, rows[:, PLAIN.stop :]], dim=1)
            edge_features = graph.edge_features(rows[:, SENTENCE_BANDS], rows[:, FOLLOWING_BANDS], bidirectional)
        nodes = torch.cat([part_nodes, slot_nodes]).to(dtype)

        scores = []
        if "global" in stages:
            nodes = self.global_network(nodes, edges, edge_features)
            scores.append(self.shared_mlp(nodes[graph.slots]).squeeze(-1))
        else:
            nodes = self.projection(nodes)
        if "local" in stages:
            local_nodes, local_scores = self.local_network(nodes[graph.triples])
            nodes = nodes + graph.average_over_triples(local_nodes)
            scores.append(local_scores)
        if "fusion" in stages:
            nodes = self.fusion_network(nodes, edges, edge_features)
            scores.append(self.shared_mlp(nodes[graph.slots]).squeeze(-1))
        return scores

    def _loss(self, stage_logits: list[Tensor], mask: Tensor, labels: Tensor) -> Tensor:
        weight_of = dict(zip(STAGES, self.config.loss_weights, strict=True))
        weights = [*(weight_of[stage] for stage in self.config.stages[:-1]), weight_of["fusion"]]
        counted = labels != IGNORED_LABEL
        mask, labels = mask[counted], labels[counted]
        losses = [slot_losses(logits[counted], mask, labels, self.config.slot_loss) for logits in stage_logits]
        total = torch.stack([weight * loss.sum() for weight, loss in zip(weights, losses, strict=True)]).sum()
        loss = total / max(len(labels), 1)
        if self.config.language_model is not None:
            loss = loss + sum(weights) * self.config.state_penalty * self.direct_path.penalty()
        return loss

    @classmethod
    def from_pretrained(
        cls, pretrained_model_name_or_path: str | os.PathLike[str], *args: object, **kwargs: object
    ) -> Self:
        """Return the model in a folder or a Hub repository, or the shipped `"fast"`, `"accurate"` or `"large"`."""
        name = pretrained_model_name_or_path
        if name in SHIPPED_PRESETS and not Path(name, "config.json").is_file():
            name = SHIPPED_MODELS / name
        return super().from_pretrained(name, *args, **kwargs)

    def save_pretrained(
        self,
        save_directory: str | os.PathLike[str],
        is_main_process: bool = True,
        *args: object,
        push_to_hub: bool = False,
        **kwargs: object,
    ) -> None:
        """Save as any `PreTrainedModel` does, and add a model card unless the folder has one that somebody wrote."""
        super().save_pretrained(save_directory, is_main_process, *args, **kwargs)
        if self.should_save_on_this_rank(is_main_process) and os.path.isdir(save_directory):
            write_card(save_directory, self)
            if push_to_hub:
                options = {name: kwargs[name] for name in PUSH_OPTIONS if name in kwargs}
                self.push_to_hub(str(kwargs.get("repo_id", Path(save_directory).name)), **options)  # type: ignore[arg-type]

    def push_to_hub(
        self,
        repo_id: str,
        *,
        commit_message: str | None = None,
        commit_description: str | None = None,
        private: bool | None = None,
        token: bool | str | None = None,
        revision: str | None = None,
        create_pr: bool = False,
        max_shard_size: int | str = "50GB",
        tags: list[str] | None = None,
    ) -> CommitInfo:
        """Upload the model and its card, which the parent's method would leave blank, and return the commit.

        A new repository is private unless `private=False`. A frozen model that is a local folder is named there
        without its path.
        """
        hub = HfApi(token=token)
        repo_id = hub.create_repo(repo_id, private=private is not False, exist_ok=True).repo_id
        if revision is not None and not revision.startswith("refs/pr"):
            hub.create_branch(repo_id, branch=revision, exist_ok=True)
        with tempfile.TemporaryDirectory() as folder:
            create_and_tag_model_card(repo_id, tags or self.model_tags, token).save(Path(folder, "README.md"))
            self.save_pretrained(folder, max_shard_size=max_shard_size)
            self.config.without_local_paths().save_pretrained(folder)
            return hub.upload_folder(
                repo_id=repo_id,
                folder_path=folder,
                commit_message=commit_message,
                commit_description=commit_description,
                revision=revision,
                create_pr=create_pr,
            )


def slot_losses(logits: Tensor, mask: Tensor, labels: Tensor, kind: str) -> Tensor:
    """Return each question's cross-entropy: of a `"softmax"` over its slots, or the mean of `"binary"` ones."""
    if kind == "softmax":
        return functional.cross_entropy(logits.masked_fill(~mask, -torch.inf), labels, reduction="none")
    targets = (torch.arange(mask.shape[1], device=mask.device) == labels[:, None]).float()
    losses = functional.binary_cross_entropy_with_logits(logits, targets, reduction="none")
    return (losses * mask).sum(dim=1) / mask.sum(dim=1)
