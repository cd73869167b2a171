"""BERT's layers as an ONNX graph with 8-bit matrix products.

Written straight from the weights, it is ready in under a second. Tracing and quantising a torch model takes longer than
encoding a small data set does.
"""

from collections.abc import Mapping

import numpy as np
from onnx import TensorProto, helper, numpy_helper

# Seven bits: with eight, the sums of products overflow on x86 processors that have only AVX2.
WEIGHT_LEVELS = 63
INPUT_STEP, INPUT_ZERO = np.float32(1 / 127), np.uint8(128)
_ONNX_RUNTIME = "com.microsoft"


def bert_graph(weights: Mapping[str, np.ndarray], layers: int, heads: int, epsilon: float) -> bytes:
    """A model from `words` and `positions`, embeddings of shape `(texts, tokens, width)`, to the last hidden states."""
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
    """Each method adds nodes, and returns the names of their results."""

    def __init__(self, weights: Mapping[str, np.ndarray], epsilon: float) -> None:
        self.weights, self.epsilon = weights, epsilon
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
