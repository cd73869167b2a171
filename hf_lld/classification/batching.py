"""Batches of like length, in an order that depends on nothing but the seed and the epoch."""

from collections.abc import Iterator

import torch
from transformers import Trainer
from transformers.trainer_pt_utils import get_length_grouped_indices


class LengthGroupedOrder(torch.utils.data.Sampler):
    """The order of a trainer's rows, by their `length` column.

    The stock `group_by_length` shuffles with the generator that dropout also draws from. After the first epoch,
    processes then disagree on the order, and a resumed run gets another one. It also shuffles evaluation rows.
    """

    def __init__(self, trainer: Trainer) -> None:
        self.trainer = trainer
        self.lengths = trainer.train_dataset["length"][:]

    def __len__(self) -> int:
        return len(self.lengths)

    def __iter__(self) -> Iterator[int]:
        args, epoch = self.trainer.args, int(self.trainer.state.epoch or 0)
        generator = torch.Generator().manual_seed((args.seed + 1_000_003 * epoch) % 2**32)
        joint_batch_size = args.train_batch_size * args.world_size
        return iter(get_length_grouped_indices(self.lengths, joint_batch_size, generator=generator))
