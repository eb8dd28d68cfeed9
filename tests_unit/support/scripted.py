"""SYNTHETIC one-layer checkpoints that give a fixed reply to every prompt."""

import tiny
import torch
from tokenizers import AddedToken
from transformers import LlamaConfig, LlamaForCausalLM

WIDTH = 64


@torch.no_grad()
def build(pieces, special=(), template=tiny.TEMPLATE, eos="</s>"):
    """Each piece of the reply is one token, which the piece before it predicts. So no piece may come twice."""
    assert len({*pieces}) == len(pieces) < WIDTH
    tokenizer = tiny.tokenizer(template)
    tokenizer.add_tokens([AddedToken(piece, special=piece in special, normalized=False) for piece in pieces])
    tokenizer.eos_token = eos
    sizes = {"hidden_size": WIDTH, "intermediate_size": WIDTH, "num_hidden_layers": 1, "num_attention_heads": 1}
    network = LlamaForCausalLM(LlamaConfig(vocab_size=len(tokenizer), bos_token_id=0, eos_token_id=1, **sizes))
    for weight in network.parameters():
        weight.fill_(weight.ndim == 1)
    ids, embedding = tokenizer.convert_tokens_to_ids(list(pieces)), network.model.embed_tokens.weight
    embedding[:, 0], embedding[ids] = 1, torch.eye(WIDTH)[1 : len(ids) + 1]
    network.lm_head.weight[[*ids, 1], range(len(ids) + 1)] = 1
    return network.eval(), tokenizer


def save(folder, *pieces, **options):
    for part in build(pieces, **options):
        part.save_pretrained(folder)
    return folder


CHANNELS = ("<|channel|>", "<|message|>", "<|end|>", "<|start|>")
LIST = ("1", ". apple\n", "2", ". pear\n…\n")
# By name: the arguments of `save` for a reply whose first integer is not its answer.
REPLIES = {
    "channels": (
        (
            "<|channel|>analysis<|message|>",
            "Count: ",
            "1",
            " apple…",
            "<|end|>",
            "<|start|>",
            "assistant",
            "<|channel|>",
            "final",
            "<|message|>",
            "9",
        ),
        {"special": (*CHANNELS, "<|channel|>analysis<|message|>")},
    ),
    "brackets": (("[THINK]", "Count: ", "1", " apple", "[/THINK]", "9"), {"special": ("[THINK]", "[/THINK]")}),
    "aloud": ((*LIST, "Total: ", "9"), {}),
    "unknown": (("<reflect>", "I see ", "7", " or so", "</reflect>", "9"), {"special": ("<reflect>", "</reflect>")}),
    "runs_on": (
        ("Twelve.", "<|im_end|>", "<|im_start|>", "user: Question ", "2"),
        {"eos": "<|im_end|>", "special": ("<|im_end|>", "<|im_start|>")},
    ),
}


def named(folder, name):
    pieces, options = REPLIES[name]
    return save(folder / name, *pieces, **options)
