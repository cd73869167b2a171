import pytest
import torch
from accelerate import cpu_offload
from scipy.optimize import minimize
from scipy.special import log_softmax

from hf_lld.trainers.head_start import PENALTY, ProbeBatch, fit_layer, probe_last_layer
from tests.tiny import tiny_bert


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


class OnAnotherDevice(torch.Tensor):
    """As a tensor on a second GPU, it cannot be combined with the others until it is moved."""

    @classmethod
    def __torch_function__(cls, function, types, args=(), kwargs=None):
        name = getattr(function, "__name__", "")
        if name in ("to", "cpu"):
            return function(args[0].as_subclass(torch.Tensor), *args[1:], **(kwargs or {}))
        if name != "__getitem__" and any(type(each) in (torch.Tensor, torch.nn.Parameter) for each in args):
            raise RuntimeError("Expected all tensors to be on the same device")
        return super().__torch_function__(function, types, args, kwargs)


class Dispatched(torch.nn.Module):
    """As under `device_map`: a layer moves its own input, and the logits go back to the first device."""

    def __init__(self):
        super().__init__()
        self.head = torch.nn.Linear(4, 2)
        self.head.forward = lambda inputs: torch.nn.Linear.forward(self.head, inputs.cpu())

    def forward(self, inputs):
        return {"logits": self.head(inputs.as_subclass(OnAnotherDevice)).as_subclass(OnAnotherDevice)}


def test_a_head_on_another_device_than_the_body_is_fitted():
    model, inputs = Dispatched(), torch.randn(40, 4, generator=torch.Generator().manual_seed(0))
    labels = (inputs[:, 0] > 0).long()
    batch = ProbeBatch({"inputs": inputs}, torch.ones(40, dtype=bool), torch.eye(2)[labels])
    layer, features, targets = probe_last_layer(model, [batch])
    fit_layer(layer, features, targets, torch.nn.functional.cross_entropy)
    assert (layer(inputs).argmax(dim=1) == labels).float().mean() > 0.8


def test_an_offloaded_head_is_left_alone():
    batch = ProbeBatch({"input_ids": torch.tensor([[2, 5, 3]])}, torch.ones(1, dtype=bool), torch.eye(2)[:1])
    assert probe_last_layer(tiny_bert(), [batch]) is not None
    assert probe_last_layer(cpu_offload(tiny_bert(), "cpu"), [batch]) is None
