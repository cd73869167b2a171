import pytest
import torch
from scipy.optimize import minimize
from scipy.special import log_softmax

from hf_lld.trainers.head_start import PENALTY, fit_layer


@pytest.mark.parametrize("seed", range(5))
def test_the_fit_reaches_the_optimum_whatever_the_rounding(seed):
    torch.manual_seed(seed)
    layer, features = torch.nn.Linear(16, 2), torch.randn(160, 16)
    targets = (features @ torch.randn(16, 2)).softmax(dim=1)
    with torch.no_grad():
        before = layer(features).double().numpy()
    centred = features.double() - features.double().mean(dim=0)
    standardised = (centred / centred.norm(dim=1).mean()).numpy()

    def logits(values):
        return before + standardised @ values[:32].reshape(16, 2) + values[32:]

    def cost(values):
        loss = -(targets.numpy() * log_softmax(logits(values), axis=1)).sum()
        return loss + PENALTY * (values[:32] ** 2).sum() + 0.01 * (values[32:] ** 2).sum()

    expected = logits(minimize(cost, [0.0] * 34, jac="3-point", tol=1e-8).x)
    start, found = {name: value.clone() for name, value in layer.state_dict().items()}, []
    for rounding in (0, 1e-7, -1e-7, 3e-7):
        layer.load_state_dict(start)
        fit_layer(layer, features + rounding * torch.randn_like(features), targets, torch.nn.functional.cross_entropy)
        found.append(layer(features).detach())
        torch.testing.assert_close(found[-1], found[0], atol=1e-5, rtol=0)
    assert found[0].numpy() == pytest.approx(expected, abs=5e-3)
