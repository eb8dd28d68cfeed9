"""SYNTHETIC Llama checkpoints with a counting circuit set by hand, so that the truth about their internals is known.

Every item is one token. Layer 0 averages over the prompt, compares the share of items with that of the BOS,
and writes the count twice: as a code that nothing changes, and as a vote that the unembedding reads.
"""

import torch
from tiny import PROTOCOL
from tokenizers import Tokenizer, models, pre_tokenizers
from transformers import LlamaConfig, LlamaForCausalLM, PreTrainedTokenizerFast

from listcount.protocol.schema import ODD

LAYERS, PLANTED_LAYER, HIDDEN, NUMBERS = 12, 10, 64, range(1, 18)
# Dimensions of the residual. A large constant one makes every norm a fixed scaling.
CONSTANT, ITEM, BOS, SAID, ITEM_SHARE, BOS_SHARE = range(6)
CODE, VOTE = 8, 28  # plus the integer
LARGE = 100.0


def tokenizer():
    split = pre_tokenizers.Sequence(
        [pre_tokenizers.WhitespaceSplit(), pre_tokenizers.Punctuation(), pre_tokenizers.Digits()]
    )
    ask = [word for word, _ in split.pre_tokenize_str(PROTOCOL.asks.default.replace("{list}", ""))]
    words = dict.fromkeys(["<item>", "<s>", "</s>", *map(str, NUMBERS), *ask, "x"])
    core = Tokenizer(models.WordLevel({word: at for at, word in enumerate(words)}, "<item>"))
    core.pre_tokenizer = split
    template = "{{ bos_token }} {{ messages[0].content }} :"
    return PreTrainedTokenizerFast(tokenizer_object=core, bos_token="<s>", eos_token="</s>", chat_template=template)


@torch.no_grad()
def save(folder, reads=lambda count: count, late_mlp=False):
    """`reads` is the integer that the unembedding gives for a vote. `late_mlp` outvotes odd counts from 11 up."""
    torch.manual_seed(0)
    words = tokenizer()
    sizes = {"hidden_size": HIDDEN, "intermediate_size": 64, "num_hidden_layers": LAYERS, "num_attention_heads": 1}
    config = LlamaConfig(vocab_size=len(words), hidden_act="relu", bos_token_id=1, eos_token_id=2, **sizes)
    network = LlamaForCausalLM(config)
    for weight in network.parameters():  # a faint random background, with norms that change nothing
        weight.normal_(std=1e-4) if weight.ndim == 2 else weight.fill_(LARGE / HIDDEN**0.5)
    embed, head, number = network.model.embed_tokens.weight, network.lm_head.weight, words.convert_tokens_to_ids
    embed.zero_()
    embed[:, CONSTANT], embed[number("<item>"), ITEM], embed[number("<s>"), BOS] = LARGE, 1, 1
    embed[number([*map(str, NUMBERS)]), SAID], head[number("</s>"), SAID] = 1, 100
    _count(network.model.layers[0])
    for count in NUMBERS:
        head[number(str(reads(count))), VOTE + count] = 5
    if late_mlp:
        mlp = network.model.layers[PLANTED_LAYER].mlp
        for unit, count in enumerate(ODD):
            mlp.gate_proj.weight[unit, CODE + count], mlp.up_proj.weight[unit, CONSTANT] = 1, 1 / LARGE
            mlp.down_proj.weight[VOTE + count + 1, unit] = 2
    network.save_pretrained(folder)
    words.save_pretrained(folder)
    return folder


def _count(layer):
    for weight in layer.parameters():
        if weight.ndim == 2:
            weight.zero_()  # with no queries, attention is uniform
    attention, mlp = layer.self_attn, layer.mlp
    for flag, share in ((ITEM, ITEM_SHARE), (BOS, BOS_SHARE)):
        attention.v_proj.weight[flag, flag] = attention.o_proj.weight[share, flag] = 1
    mlp.up_proj.weight[:, CONSTANT] = 1 / LARGE
    for count in NUMBERS:  # two ramps make a step at "count or more", and two steps make "exactly count"
        for unit, sign in ((2 * count, 1), (2 * count + 1, -1)):
            gate = mlp.gate_proj.weight[unit]
            gate[ITEM_SHARE], gate[BOS_SHARE], gate[CONSTANT] = 200, -200 * (count - 0.5), (sign - 1) / 2 / LARGE
            for start in (CODE, VOTE):
                mlp.down_proj.weight[[start + count, start + count - 1], unit] = torch.tensor([sign, -sign]).float()
