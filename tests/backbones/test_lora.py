from copy import deepcopy

import torch
from peft import LoraConfig, inject_adapter_in_model
from torch import nn

from hf_pcmorl.backbones.lora import add_lora


def test_an_adapter_is_pefts_in_names_first_weights_and_outputs():
    ours, items = nn.Sequential(nn.Linear(5, 7)), torch.randn(4, 5)
    theirs = inject_adapter_in_model(LoraConfig(r=3, lora_alpha=6, target_modules=["0"]), deepcopy(ours))
    add_lora(ours, 3)
    for reset in (ours[0].reset_adapter, lambda: theirs[0].reset_lora_parameters("default", True)):
        torch.manual_seed(0)
        reset()
    torch.testing.assert_close(ours.state_dict(), theirs.state_dict(), atol=0, rtol=0)

    nn.init.normal_(theirs[0].lora_B["default"].weight)
    ours.load_state_dict(theirs.state_dict())
    assert torch.equal(ours(items), theirs(items))
    for _ in range(2):  # a second merge adds nothing
        ours[0].merge()
        torch.testing.assert_close(ours(items), theirs(items))
