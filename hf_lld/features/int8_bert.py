"""A BERT sentence encoder on the CPU, through ONNX Runtime in 8 bits.

The graph is written straight from the weights, in under a second. Tracing and quantising a torch model takes longer
than encoding a small data set does.
"""

import os
import re
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from onnx import TensorProto, helper, numpy_helper
from safetensors.torch import load_file
from tokenizers import Tokenizer

from hf_lld.features.batching import batches_of_texts, of_equal_length
from hf_lld.features.encoder_files import EncoderFiles

TOKENS_PER_PASS = 512
# The model and its pooling may have other values for these, and are then not what is written here.
_USUAL_SETTINGS = {
    "model_type": "bert",
    "hidden_act": "gelu",
    "position_embedding_type": "absolute",
    "is_decoder": False,
    "auto_map": None,
    "do_lower_case": False,
    "transformer_task": "feature-extraction",
    "include_prompt": True,
    "truncate_dim": None,
    "truncation_side": "right",
}
_USUAL_MODULES = {"": "Transformer", "1_Pooling": "Pooling", "2_Normalize": "Normalize"}
_SLOWER_FUSIONS = ["SkipLayerNormFusion"]
_POOLINGS = {"pooling_mode_mean_tokens": "mean", "pooling_mode_cls_token": "cls"}
_OLD_NAMES = {"^bert[.]": "", "[.]gamma$": ".weight", "[.]beta$": ".bias"}
# Weights get seven bits. With eight, the sums of products overflow on x86 processors that have only AVX2.
WEIGHT_LEVELS = 63
INPUT_STEP = np.float32(1 / 127)
INPUT_ZERO = np.uint8(128)
_ONNX_RUNTIME = "com.microsoft"


@dataclass(frozen=True)
class PlainBert:
    """A sentence-transformers model that is BERT, then the mean or the first token, and perhaps a normalisation."""

    config: dict
    weights: Path
    tokenizer: Path
    max_tokens: int
    pooling: str
    normalised: bool

    @classmethod
    def of(cls, files: EncoderFiles) -> "PlainBert | None":
        """Describe the model that has these files, or return `None` if the graph would not compute what it does."""
        config = files.settings("config.json")
        options = files.settings("sentence_bert_config.json")
        tokenizing = files.settings("tokenizer_config.json")
        modules = files.modules
        pooling = files.settings("1_Pooling/config.json") if "1_Pooling" in modules else {"pooling_mode": "mean"}
        modes = [_POOLINGS.get(name, on) for name, on in pooling.items() if name.startswith("pooling_mode") and on]
        settings = {**tokenizing, **options, **pooling, **files.settings("config_sentence_transformers.json"), **config}
        settings["do_lower_case"] = options.get("do_lower_case", False)
        is_usual = all(settings.get(name, usual) == usual for name, usual in _USUAL_SETTINGS.items())
        has_usual_modules = modules.items() <= _USUAL_MODULES.items() and modes in (["mean"], ["cls"])
        if not ("model_type" in config and is_usual and has_usual_modules):
            return None

        tokenizer = files.path("tokenizer.json")
        if tokenizer is None:
            return None
        weights = files.path("model.safetensors")
        if weights is None or not _normalises_alike(files, tokenizing):
            return None
        limit = options.get("max_seq_length") or tokenizing.get("model_max_length")
        max_tokens = int(min(limit or np.inf, config["max_position_embeddings"]))
        return cls(config, weights, tokenizer, max_tokens, modes[0], "2_Normalize" in modules)


class Int8Bert:
    """A plain BERT encoder in 8 bits. Its vectors are nearly the model's own, and each depends on its text alone."""

    def __init__(self, model: PlainBert) -> None:
        # ONNX Runtime would report its use to its maker, which users of this package have not agreed to.
        os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
        import onnxruntime

        self.model = model
        self.tokenizer = Tokenizer.from_file(str(model.tokenizer))
        self.tokenizer.no_padding()
        self.tokenizer.enable_truncation(model.max_tokens)
        weights = {_current_name(name): value.float().numpy() for name, value in load_file(model.weights).items()}
        self._words = weights["embeddings.word_embeddings.weight"]
        self._positions = weights["embeddings.position_embeddings.weight"]
        self._positions = self._positions + weights["embeddings.token_type_embeddings.weight"][0]
        layers = model.config["num_hidden_layers"]
        heads = model.config["num_attention_heads"]
        graph = bert_graph(weights, layers, heads, model.config.get("layer_norm_eps", 1e-12))
        options = onnxruntime.SessionOptions()
        # The products are small, so a thread for each pass scales better than several threads for one.
        options.intra_op_num_threads = 1
        self._session = onnxruntime.InferenceSession(
            graph, options, ["CPUExecutionProvider"], disabled_optimizers=_SLOWER_FUSIONS
        )

    def encode(self, texts: Sequence[str]) -> np.ndarray:
        """Return a float32 vector for each text, as `(texts, width)`."""
        # An encoding also holds the tokens that were cut off, so only those of one batch are kept at a time.
        token_ids = []
        for batch in batches_of_texts(map(len, texts)):
            token_ids += [encoding.ids for encoding in self.tokenizer.encode_batch(texts[batch])]
        vectors = np.zeros((len(texts), self._words.shape[1]), dtype=np.float32)

        def encode_rows(rows: list[int]) -> None:
            states = self.token_states(np.array([token_ids[row] for row in rows]))
            vectors[rows] = states.mean(axis=1) if self.model.pooling == "mean" else states[:, 0]

        with ThreadPoolExecutor(torch.get_num_threads()) as threads:
            list(threads.map(encode_rows, of_equal_length(token_ids, TOKENS_PER_PASS)))
        if self.model.normalised:
            vectors /= np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-12)
        return vectors

    def token_states(self, token_ids: np.ndarray) -> np.ndarray:
        """Return the last hidden states `(texts, tokens, width)`, for token ids `(texts, tokens)` without padding."""
        words = self._words[token_ids]
        positions = np.broadcast_to(self._positions[: token_ids.shape[1]], words.shape)
        return self._session.run(None, {"words": words, "positions": np.ascontiguousarray(positions)})[0]


def _normalises_alike(files: EncoderFiles, config: dict) -> bool:
    """Say whether the normaliser in `tokenizer.json`, which we use, is the one that transformers would use.

    For BERT, transformers builds it anew from the `config` in `tokenizer_config.json`.
    """
    if not config.get("tokenizer_class", "Bert").startswith("Bert") or "tokenizer_config.json" in files.unknown:
        return True
    return files.settings("tokenizer.json").get("normalizer") == {
        "type": "BertNormalizer",
        "clean_text": True,
        "handle_chinese_chars": config.get("tokenize_chinese_chars", True),
        "strip_accents": config.get("strip_accents"),
        "lowercase": config.get("do_lower_case", True),
    }


def _current_name(name: str) -> str:
    """Return the name that a weight has in today's checkpoints."""
    for old, new in _OLD_NAMES.items():
        name = re.sub(old, new, name)
    return name


def bert_graph(weights: Mapping[str, np.ndarray], layers: int, heads: int, epsilon: float) -> bytes:
    """Return a serialised ONNX model that computes BERT's last hidden states.

    Its inputs `words` and `positions` are embeddings of shape `(texts, tokens, width)`.

    Raises:
        KeyError: If a weight is missing.
    """
    graph = _Graph(weights, epsilon)
    states = graph.add_and_normalise("words", "positions", "embeddings.LayerNorm")
    for layer in (f"encoder.layer.{number}" for number in range(layers)):
        projections = graph.linear(states, *(f"{layer}.attention.self.{part}" for part in ("query", "key", "value")))
        attended = graph.node("MultiHeadAttention", *projections, num_heads=heads, domain=_ONNX_RUNTIME)
        (mixed,) = graph.linear(attended, f"{layer}.attention.output.dense")
        states = graph.add_and_normalise(mixed, states, f"{layer}.attention.output.LayerNorm")
        (wide,) = graph.linear(states, f"{layer}.intermediate.dense")
        (narrow,) = graph.linear(graph.node("Gelu", wide, domain=_ONNX_RUNTIME), f"{layer}.output.dense")
        states = graph.add_and_normalise(narrow, states, f"{layer}.output.LayerNorm")
    shape: list[str | int] = ["texts", "tokens", len(weights["embeddings.LayerNorm.bias"])]
    *inputs, output = (
        helper.make_tensor_value_info(name, TensorProto.FLOAT, shape) for name in ("words", "positions", states)
    )
    body = helper.make_graph(graph.nodes, "bert", inputs, [output], graph.constants)
    versions = [helper.make_opsetid("", 17), helper.make_opsetid(_ONNX_RUNTIME, 1)]
    return helper.make_model(body, ir_version=8, opset_imports=versions).SerializeToString()


class _Graph:
    """An ONNX graph that is being written. Each method adds nodes, and returns the names of their results."""

    def __init__(self, weights: Mapping[str, np.ndarray], epsilon: float) -> None:
        self.weights = weights
        self.epsilon = epsilon
        self.nodes: list = []
        self.constants: list[TensorProto] = []

    def node(self, operator: str, *inputs: str | np.ndarray | np.generic, domain: str = "", **settings: object) -> str:
        names = [value if isinstance(value, str) else self._constant(np.asarray(value)) for value in inputs]
        result = f"value{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, names, [result], None, None, domain, None, **settings))
        return result

    def linear(self, inputs: str, *layers: str) -> list[str]:
        """Each token is rounded on a scale of its own, so that no text's result depends on the others in its batch."""
        largest = self.node("ReduceMax", self.node("Abs", inputs), axes=[-1])
        rounded = self.node("QuantizeLinear", self.node("Div", inputs, largest), INPUT_STEP, INPUT_ZERO)
        results = []
        for layer in layers:
            weight = self.weights[f"{layer}.weight"].T
            steps = np.maximum(np.abs(weight).max(axis=0), 1e-12) / np.float32(WEIGHT_LEVELS)
            operands = rounded, np.rint(weight / steps).astype(np.int8), INPUT_STEP, steps, INPUT_ZERO
            product = self.node("Mul", self.node("MatMulIntegerToFloat", *operands, domain=_ONNX_RUNTIME), largest)
            results.append(self.node("Add", product, self.weights[f"{layer}.bias"]))
        return results

    def add_and_normalise(self, first: str, second: str, layer: str) -> str:
        operands = self.node("Add", first, second), self.weights[f"{layer}.weight"], self.weights[f"{layer}.bias"]
        return self.node("LayerNormalization", *operands, epsilon=self.epsilon)

    def _constant(self, value: np.ndarray) -> str:
        self.constants.append(numpy_helper.from_array(value, f"constant{len(self.constants)}"))
        return self.constants[-1].name
