"""The untrained control: the memory that it takes, and adapters."""

import pytest
import tiny
import torch
from peft import LoraConfig
from test_loading import loaded
from torch.overrides import TorchFunctionMode

from listcount.engine.reinitialize import reinitialize


class Matrices(TorchFunctionMode):
    """Notes the address of each matrix that torch fills or copies."""

    def __init__(self):
        super().__init__()
        self.seen = set()

    def __torch_function__(self, function, types, args=(), kwargs=None):
        result = function(*args, **kwargs or {})
        if (
            isinstance(result, torch.Tensor)
            and result.ndim == 2
            and function.__name__ != "empty"
            and not result.is_meta
        ):
            self.seen.add(result.data_ptr())
        return result


def test_no_matrix_is_drawn_beside_the_weights():
    network = tiny.network().bfloat16()
    with Matrices() as matrices:
        reinitialize(network, seed=0)
    assert matrices.seen <= {weight.data_ptr() for weight in network.parameters()}
    assert network.lm_head.weight.float().std().item() == pytest.approx(network.config.initializer_range, rel=0.05)


@pytest.mark.parametrize(
    ("precision", "options"),
    [
        ("fp32", {"target_modules": ["q_proj", "down_proj", "embed_tokens"]}),
        ("fp32", {"use_dora": True, "modules_to_save": ["lm_head", "norm"]}),
        ("nf4", {}),
    ],
)
def test_an_adapted_model_has_the_control_of_its_base(precision, options, tmp_path):
    folder = tiny.save(tmp_path, head_dim=16)
    base, adapted = (loaded(folder, precision).network for _ in range(2))
    adapted.add_adapter(LoraConfig(init_lora_weights=False, **options))
    tokens = torch.arange(20)[None]
    for network in (base, adapted):
        reinitialize(network, seed=0)
    with torch.no_grad():
        assert torch.equal(adapted(tokens).logits, base(tokens).logits)
