"""Which encoder `auto` stands for, and whether an encoder can read some texts."""

import logging
import os
import re
from collections.abc import Sequence
from functools import cache

import regex
from huggingface_hub import try_to_load_from_cache
from tokenizers import Tokenizer

from hf_lld.audit.options import AUTO, DEFAULT_ENCODER, MULTILINGUAL_ENCODER, PAIR_ENCODER
from hf_lld.features.encoder_files import EncoderFiles
from hf_lld.features.language import are_mostly_in, sample_of
from hf_lld.io.hub import explain_load_errors
from hf_lld.labels.reading.columns import are_paired
from hf_lld.labels.texts import LabelledTexts

logger = logging.getLogger(__name__)

ENGLISH = ["en"]
# These are on the multilingual encoder's card, or are the language identifier's codes for close varieties of those.
MANY_LANGUAGES = """ar ary arz bg bs ca cs da de el en es et fa fi fr gl gu he hi hr hu hy id it ja ka ko ku lt lv mk mn
mr ms my nl nn no pl pt ro ru sk sl sq sr sv th tr uk ur vi wuu yue zh""".split()  # noqa: SIM905
# This gives the languages that encoders were trained on, by a pattern for their names.
LANGUAGES = {
    r"intfloat/e5-(small|base|large)(-v2)?": ENGLISH,
    r"(sentence-transformers/)?all-[\w-]+": ENGLISH,
    r"(sentence-transformers/)?paraphrase-multilingual-[\w-]+": MANY_LANGUAGES,
}
# This gives the size in megabytes of each model that `auto` may take, and what it is for.
DOWNLOADS = {
    DEFAULT_ENCODER: (135, "English texts"),
    MULTILINGUAL_ENCODER: (480, "texts that are not in English"),
    PAIR_ENCODER.partition("+")[2]: (990, "pairs of texts"),
}
# More pairs would take most of a day on a CPU, so the user must ask for that.
MOST_UNINSTRUCTED_PAIRS = 50_000
# A tokenizer shatters the words of a language that it has not met. The multilingual one gets 4 bytes a token or more
# in its own languages and about 2.5 in Yoruba, Igbo or Sorbian. A Chinese character has 3.
LEAST_BYTES_PER_TOKEN = 2.9
# Only words of four letters or more show that, since any vocabulary has most strings that are shorter.
LONG_WORD = regex.compile(r"[\p{L}\p{M}]{4,}")


def model_for(texts: Sequence[str], began_with: object = None) -> str:
    """Choose the model that `auto` stands for: the English encoder, or the multilingual one for other texts.

    A run that is resumed keeps the model that it `began_with`, if that is one of the two.
    """
    if began_with in (DEFAULT_ENCODER, MULTILINGUAL_ENCODER):
        return str(began_with)
    name = DEFAULT_ENCODER if are_mostly_in(ENGLISH, texts) else MULTILINGUAL_ENCODER
    _announce(name)
    return name


@cache
def _announce(name: str) -> None:
    """Tell the user, once, that a model is about to be downloaded, or that one other than the default is used."""
    megabytes, purpose = DOWNLOADS[name]
    is_downloaded = isinstance(try_to_load_from_cache(name, "model.safetensors"), str)
    if not is_downloaded:
        logger.warning(f"Downloading {name} ({megabytes} MB) from the Hugging Face Hub, for {purpose}.")
    elif name != DEFAULT_ENCODER:
        logger.info(f"Using {name}, for {purpose}.")


def chosen_encoder(
    encoder: str | None, data: LabelledTexts, instructions: str | None, began_with: object = None
) -> str | None:
    """Return the name of the encoder to use, which is `encoder` itself unless that is `auto`.

    `auto` stands for the model for the texts' language. For English pairs of texts, a model that reads both texts
    joins it, unless there are very many and the user gave no `instructions`. A run that is resumed keeps the encoder
    that it `began_with`, if `auto` could have chosen that.
    """
    if str(encoder).lower() != AUTO:
        return encoder
    if began_with in (DEFAULT_ENCODER, MULTILINGUAL_ENCODER, PAIR_ENCODER):
        return str(began_with)
    name = model_for(data.texts)
    if name != DEFAULT_ENCODER or not are_paired(data.columns):
        return name
    if len(data) > MOST_UNINSTRUCTED_PAIRS and not instructions:
        logger.warning(
            "The model that sees how two texts relate is slow, so it is skipped for this many pairs. To use it "
            "anyway, describe the task with --instructions."
        )
        return name
    _, reader = split_encoder(PAIR_ENCODER)
    _announce(reader)
    return PAIR_ENCODER


def split_encoder(encoder: str) -> tuple[str, str]:
    """Split a name at its plus sign into the sentence encoder and the model that reads pairs, which may be blank."""
    # The path of a local model may have a plus sign of its own.
    if os.path.exists(encoder):
        return encoder, ""
    sentence_encoder, _, reader = encoder.partition("+")
    return sentence_encoder, reader


def can_read(encoder: str | None, texts: Sequence[str]) -> bool:
    """Say whether an encoder's vectors can be taken to show what the texts mean.

    Any encoder reads English, and without one there are no vectors to mislead. Other texts must be in a language that
    it was trained on, if those are known, and in words that its tokenizer does not shatter. The second test needs no
    list, and holds where the identifier mistakes a language that it does not know for one that it does.
    """
    if encoder is None or are_mostly_in(ENGLISH, texts):
        return True
    sentence_encoder, _ = split_encoder(encoder)
    languages = _training_languages(sentence_encoder)
    if languages is not None and not are_mostly_in(languages, texts):
        return False
    with explain_load_errors(sentence_encoder):
        file = EncoderFiles(sentence_encoder).path("tokenizer.json")
        if not file:
            return True
        tokenizer = Tokenizer.from_file(str(file))
    long_words = LONG_WORD.findall(" ".join(sample_of(texts)).lower())
    return not _shatters(tokenizer, long_words)


def _training_languages(encoder: str) -> list[str] | None:
    """Return the codes of the languages that an encoder was trained on, or `None` if they are not known."""
    for pattern, languages in LANGUAGES.items():
        if re.fullmatch(pattern, encoder, re.IGNORECASE):
            return languages
    return None


def _shatters(tokenizer: Tokenizer, words: Sequence[str]) -> bool:
    """Say whether a tokenizer cuts these words into such small or unknown pieces that their language is new to it."""
    tokenizer.no_padding()
    tokenizer.no_truncation()
    known_bytes = 0
    tokens = 0
    for word, encoding in zip(words, tokenizer.encode_batch(words, add_special_tokens=False), strict=True):
        # Decoding leaves out the token for what is unknown.
        known_bytes += min(len(word.encode()), len(tokenizer.decode(encoding.ids).encode()))
        tokens += len(encoding)
    return known_bytes < LEAST_BYTES_PER_TOKEN * tokens
