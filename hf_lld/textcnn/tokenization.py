"""A word-level tokenizer with Kim's preprocessing inside, so that `AutoTokenizer` reloads it without hf_lld."""

import sys
from collections.abc import Iterable
from typing import Literal

from tokenizers import Regex, Tokenizer, models, normalizers, pre_tokenizers, trainers
from transformers import PreTrainedTokenizerFast

from hf_lld.errors import InputError

Preprocessing = Literal["standard", "sst"]

PAD_TOKEN = "<pad>"
UNKNOWN_TOKEN = "<unk>"

# Kim keeps A-Z, a-z and 0-9. Keeping every script's letters, marks and digits changes nothing for ASCII text.
DISCARDED = r"[^\p{L}\p{M}\p{N}(),!?'`]"
CLITICS = ("'s", "'ve", "n't", "'re", "'d", "'ll")
PUNCTUATION = r"[(),!?]"
# These scripts put no spaces between words, so a character is the best unit at hand.
UNSPACED_CHARACTER = r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]"


def build_word_tokenizer(
    texts: Iterable[str], *, preprocessing: Preprocessing = "standard", min_count: int = 1
) -> PreTrainedTokenizerFast:
    """Build a tokenizer whose vocabulary is the words of `texts`, by falling count and then alphabetically.

    Args:
        texts: The training texts, in any order.
        preprocessing: `"standard"` is Kim's `clean_str`: it drops other punctuation than `(),!?'` and the backtick,
            splits off punctuation and clitics, and lowers the case. `"sst"` is his variant for text that is already
            tokenized, which splits at spaces only.
        min_count: Words seen fewer times than this become the unknown token.

    Returns:
        A stock fast tokenizer. Id 0 is padding and id 1 the unknown token.

    Example:

    ```python
    >>> build_word_tokenizer(["It isn't bad, really."]).tokenize("It isn't good!")
    ['it', 'is', "n't", '<unk>', '<unk>']
    ```
    """
    if preprocessing not in ("standard", "sst"):
        raise InputError(f"Unknown preprocessing {preprocessing!r}. Choose 'standard' or 'sst'.")
    splits_words = preprocessing == "standard"
    isolated = f"{UNSPACED_CHARACTER}|{PUNCTUATION}" if splits_words else UNSPACED_CHARACTER

    backend = Tokenizer(models.WordLevel(unk_token=UNKNOWN_TOKEN))
    backend.normalizer = normalizers.Sequence(
        [
            normalizers.NFC(),
            normalizers.Replace("’", "'"),
            normalizers.Replace(Regex(DISCARDED), " "),
            *(normalizers.Replace(clitic, f" {clitic}") for clitic in CLITICS if splits_words),
            normalizers.Lowercase(),
        ]
    )
    backend.pre_tokenizer = pre_tokenizers.Sequence(
        [pre_tokenizers.WhitespaceSplit(), pre_tokenizers.Split(Regex(isolated), "isolated")]
    )
    special_tokens = [PAD_TOKEN, UNKNOWN_TOKEN]
    trainer = trainers.WordLevelTrainer(
        vocab_size=sys.maxsize, min_frequency=min_count, special_tokens=special_tokens, show_progress=False
    )
    backend.train_from_iterator(texts, trainer)
    if backend.get_vocab_size() == len(special_tokens):
        raise InputError("The texts hold no words to build a vocabulary from. Check the text column.")
    return PreTrainedTokenizerFast(
        tokenizer_object=backend,
        pad_token=PAD_TOKEN,
        unk_token=UNKNOWN_TOKEN,
        split_special_tokens=True,
        model_input_names=["input_ids", "attention_mask"],
    )
