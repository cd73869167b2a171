"""A stand-in for a machine with two GPUs. Tensors stay on the CPU, but each knows its GPU and acts as if it were there.

As on CUDA, tensors on different devices cannot be combined, one on a GPU cannot become an array, and a bare "cuda"
means the thread's current GPU, which starts as the first.
"""

import threading
from contextlib import contextmanager
from unittest import mock

import torch
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_leaves

CPU = torch.device("cpu")
# These take tensors from two devices on CUDA too.
MAY_MIX = {"copy_", "_has_compatible_shallow_copy_type", "view_as"}


def device_of(tensor):
    return vars(tensor).get("fake_device") or tensor.device


class FakeGPUs(TorchFunctionMode):
    """`used` collects the index of every GPU that got a tensor."""

    def __init__(self, used):
        super().__init__()
        self.used = used

    def __torch_function__(self, function, types, args=(), kwargs=None):
        kwargs = dict(kwargs or {})
        name = getattr(function, "__name__", "")
        attribute = getattr(getattr(function, "__self__", None), "__name__", "")
        if name == "__get__" and attribute == "device":
            return device_of(args[0])
        if name == "__set__":
            if attribute == "data":
                args[0].fake_device = device_of(args[1])
            return function(*args)
        if name in ("to", "cpu"):
            return self.moved(*args, **kwargs) if name == "to" else self.moved(args[0], CPU)
        if name in ("numpy", "__array__") and device_of(args[0]) != CPU:
            raise TypeError(f"Cannot convert a tensor on {device_of(args[0])} to NumPy.")
        if kwargs.get("device") is not None and name != "_parse_to":
            device = torch.device(kwargs["device"])
            if device.type != "cuda":
                return function(*args, **kwargs)
            return self.moved(function(*args, **{**kwargs, "device": CPU}), device)
        device = self.common_device(name, args, kwargs)
        return self.placed(function(*args, **kwargs), device)

    def common_device(self, name, args, kwargs):
        tensors = [leaf for leaf in tree_leaves((args, kwargs)) if isinstance(leaf, torch.Tensor)]
        if name in MAY_MIX:
            return device_of(tensors[0])
        if name in ("__getitem__", "__setitem__"):
            # An index, or a value to assign, may be on the CPU.
            tensors = [tensors[0], *(tensor for tensor in tensors[1:] if device_of(tensor) != CPU)]
        # So may a single number.
        devices = {device_of(tensor) for tensor in tensors if tensor.ndim or device_of(tensor) != CPU}
        devices.discard(torch.device("meta"))
        if len(devices) > 1:
            raise RuntimeError(f"{name} expected all tensors to be on the same device, but found {devices}.")
        return next(iter(devices), CPU)

    def moved(self, tensor, *args, **kwargs):
        kwargs.pop("copy", None)
        if args and isinstance(args[0], torch.Tensor):
            args = (device_of(args[0]), args[0].dtype)
        device, dtype, *_ = torch._C._nn._parse_to(*args, **kwargs)
        device = device or device_of(tensor)
        if device.type == "meta":
            return tensor.to(device, dtype)
        if device.type == "cuda" and device.index is None:
            device = torch.device("cuda", 0)
        if device == device_of(tensor) and dtype in (None, tensor.dtype):
            return tensor
        return self.placed(tensor.to(dtype=dtype or tensor.dtype, copy=True), device)

    def placed(self, result, device):
        if device.type == "cuda":
            self.used.add(device.index)
            for leaf in tree_leaves(result):
                if isinstance(leaf, torch.Tensor):
                    leaf.fake_device = device
        return result


@contextmanager
def second_of_two_gpus():
    """Act as the second process of a launch, which has not joined its group. Yields the indices of the GPUs in use."""
    used = set()
    stock_run = threading.Thread.run
    stock_autocast = torch.autocast

    def run(thread):
        with FakeGPUs(used):
            stock_run(thread)

    accelerator = {
        "is_available": lambda: True,
        "device_count": lambda: 2,
        "current_accelerator": lambda check_available=False: torch.device("cuda"),
        "current_device_index": lambda: 0,
    }
    with (
        mock.patch.dict("os.environ", LOCAL_RANK="1"),
        mock.patch.multiple(torch.accelerator, **accelerator),
        mock.patch.object(threading.Thread, "run", run),
        mock.patch("torch.autocast", lambda device_type, *args, **kwargs: stock_autocast("cpu", *args, **kwargs)),
        FakeGPUs(used),
    ):
        yield used
