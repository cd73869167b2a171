import pytest
import torch

from hf_lld.features.inference import OneDNNLinear
from hf_lld.insertion.registration import InsertionProcessor
from tests.insertion import tiny

pytestmark = pytest.mark.skipif(not hasattr(torch.ops.mkldnn, "_linear_pointwise"), reason="torch lacks oneDNN")


@pytest.mark.parametrize("bias", [False, True])
@pytest.mark.parametrize("shape", [(1, 7, 96), (5, 96), (96,), (0, 96)])
def test_linear_layers_keep_full_precision(shape, bias):
    torch.manual_seed(0)
    layer, inputs = torch.nn.Linear(48, 20, bias=bias), torch.randn(shape)[..., ::2]
    with torch.inference_mode(), OneDNNLinear():
        found = layer(inputs)
    torch.testing.assert_close(found.double(), layer.double()(inputs.double()), atol=1e-5, rtol=0)


@pytest.mark.parametrize(("capability", "uses_onednn"), [("AVX512", True), ("AVX2", False)])
def test_with_avx512_every_linear_layer_of_both_readers_runs_in_onednn(
    tiny_config, monkeypatch, capability, uses_onednn
):
    processor = InsertionProcessor(tiny_config(order_margin=100.0), "cpu", cache=False, dtype=torch.float32)
    expected = processor.read([tiny.question(4)])
    monkeypatch.setattr(torch.backends.cpu, "get_cpu_capability", lambda: capability)
    with torch.profiler.profile() as profile:
        found = processor.read([tiny.question(4)])
    operators = {event.name for event in profile.events()}
    assert ("mkldnn::_linear_pointwise" in operators, "aten::linear" in operators) == (uses_onednn, not uses_onednn)
    torch.testing.assert_close(found, expected, atol=1e-3, rtol=0)
