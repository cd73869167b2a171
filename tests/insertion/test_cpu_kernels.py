import pytest
import torch

from hf_lld.insertion.cpu_kernels import OneDNNLinear

pytestmark = pytest.mark.skipif(not hasattr(torch.ops.mkldnn, "_linear_pointwise"), reason="torch lacks oneDNN")


@pytest.mark.parametrize("bias", [False, True])
@pytest.mark.parametrize("shape", [(1, 7, 96), (5, 96), (96,), (0, 96)])
def test_linear_layers_keep_full_precision(shape, bias):
    torch.manual_seed(0)
    layer, inputs = torch.nn.Linear(48, 20, bias=bias), torch.randn(shape)[..., ::2]
    with torch.inference_mode(), OneDNNLinear():
        found = layer(inputs)
    torch.testing.assert_close(found.double(), layer.double()(inputs.double()), atol=1e-5, rtol=0)
