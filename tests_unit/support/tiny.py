"""Tiny random models of real architectures, and plain `generate` as the reference for their answers."""

from functools import cache
from pathlib import Path

import torch
from tokenizers import Tokenizer, decoders, models, pre_tokenizers, processors, trainers
from transformers import AutoConfig, AutoModelForCausalLM, PreTrainedTokenizerFast

from listcount import Model
from listcount.engine.engine import Engine
from listcount.engine.load import make_greedy
from listcount.execution.job import Job
from listcount.execution.worker import run_experiments
from listcount.protocol.loading import read_protocol
from listcount.protocol.prompts import lattice
from listcount.store.records import Variant
from listcount.store.store import Store

PROTOCOL = read_protocol(Path(__file__).parents[2] / "fixtures")
PROMPTS = [prompt.text for prompt in lattice(PROTOCOL, 1)][::2]
TEMPLATE = "{{ bos_token }}user: {{ messages[0].content }}<end>assistant:"
WINDOW = 12  # far shorter than any prompt
ARCHITECTURES = {
    "qwen2": {"use_sliding_window": True, "sliding_window": WINDOW, "max_window_layers": 2},
    "gemma2": {"sliding_window": WINDOW, "head_dim": 8, "attn_logit_softcapping": 2.0, "query_pre_attn_scalar": 6},
    "olmo2": {},
    "llama": {},
    "mistral": {"sliding_window": WINDOW},
    "qwen3": {"head_dim": 8},
}


@cache
def _vocabulary():
    core = Tokenizer(models.BPE())
    bytewise = pre_tokenizers.ByteLevel(add_prefix_space=False)
    core.pre_tokenizer = pre_tokenizers.Sequence([pre_tokenizers.Digits(individual_digits=True), bytewise])
    core.decoder = decoders.ByteLevel()
    special = ["<s>", "</s>", "<end>", "<unused7>"]
    trainer = trainers.BpeTrainer(vocab_size=400, special_tokens=special, initial_alphabet=bytewise.alphabet())
    core.train_from_iterator(PROMPTS, trainer)
    core.post_processor = processors.TemplateProcessing(single="<s> $A", special_tokens=[("<s>", 0)])
    return core.to_str()


def tokenizer(template=TEMPLATE):
    """Splits "11" into digits, and adds a BOS unless told not to."""
    core = Tokenizer.from_str(_vocabulary())
    return PreTrainedTokenizerFast(tokenizer_object=core, bos_token="<s>", eos_token="</s>", chat_template=template)


def network(kind="llama", seed=0, **overrides):
    torch.manual_seed(seed)
    sizes = {"hidden_size": 64, "num_hidden_layers": 4, "num_attention_heads": 4, "vocab_size": 408}
    if kind in ARCHITECTURES:
        sizes |= {"intermediate_size": 128, "num_key_value_heads": 2, **ARCHITECTURES[kind]}
    ids = {"bos_token_id": 0, "eos_token_id": [1, 2], "pad_token_id": None}
    config = AutoConfig.for_model(
        kind, tie_word_embeddings=False, **{"initializer_range": 0.2} | sizes | ids | overrides
    )
    built = AutoModelForCausalLM.from_config(config, attn_implementation="eager" if kind == "gemma2" else None)
    # Favour digits and end tokens, so that sequences hold integers of several digits and end in every way.
    with torch.no_grad():
        built.get_output_embeddings().weight[[1, 2, *tokenizer().convert_tokens_to_ids(list("0123456789"))]] *= 2
    make_greedy(built)
    return built.eval()


def endless(kind):
    """One that never gives a special token, so that no sequence ends before its budget."""
    built = network(kind, eos_token_id=None)
    built.lm_head.weight.data[:4] = 0
    return built


@torch.no_grad()
def babbler(seed):
    """One that answers every prompt with one digit from 2 to 9, which its random weights choose."""
    built, digits = network(seed=seed), tokenizer().convert_tokens_to_ids(list("23456789"))
    embedding, head = built.model.embed_tokens.weight, built.lm_head.weight
    head[[token for token in range(len(head)) if token not in digits]] *= 0.1
    # After a digit, one dimension that nothing else writes to ends the turn.
    for layer in built.model.layers:
        layer.self_attn.o_proj.weight[0] = layer.mlp.down_proj.weight[0] = 0
    embedding[:, 0], embedding[digits, 0], head[1, 0] = 0, 1000, 100
    return built


def engine(built=None, words=None, decoding=PROTOCOL.decoding, **model):
    return Engine(
        built or network(),
        words or tokenizer(),
        Model("tiny", **model),
        PROTOCOL.model_copy(update={"decoding": decoding}),
    )


def terse(built, **model):
    """An engine with little room to count aloud or reason, which random babble earns by chance and then spends."""
    short = {
        "enumeration": PROTOCOL.enumeration.model_copy(update={"budget": 40}),
        "decoding": PROTOCOL.decoding.model_copy(update={"reasoning_budget": 48}),
    }
    return Engine(built, tokenizer(), Model("tiny", **model), PROTOCOL.model_copy(update=short))


def save(folder, kind="llama", seed=0, template=TEMPLATE, **overrides):
    network(kind, seed, **overrides).save_pretrained(folder)
    tokenizer(template).save_pretrained(folder)
    return folder


def generated(engine, prompt, budget=None):
    """The new tokens of plain, per-prompt greedy `generate`: by default, as many as the reply's looks earn."""
    ids, chat_format, limit = (
        torch.tensor(engine.chat_format.encode([prompt]), device=engine.network.device),
        engine.chat_format,
        [0],
    )

    def is_spent(tokens, scores, **_):
        new = tokens[0, ids.shape[1] :].tolist()
        reading = chat_format.reader.read(chat_format.decode(new), "going")
        limit.append(chat_format.budgets["budget" if reading.final else reading.budget])
        return torch.tensor([len(new) >= (budget or max(limit))], device=tokens.device)

    settings = {"max_new_tokens": 4096, "stopping_criteria": [is_spent], "do_sample": False, "repetition_penalty": 1.0}
    return engine.network.generate(ids, attention_mask=torch.ones_like(ids), **settings)[0, ids.shape[1] :].tolist()


def assert_like_generate(engine, prompts, sequences, references=None):
    sequences, chat_format = sorted(sequences, key=lambda sequence: sequence.index), engine.chat_format
    assert [sequence.index for sequence in sequences] == list(range(len(prompts)))
    for sequence, tokens in zip(
        sequences, references or [generated(engine, prompt) for prompt in prompts], strict=True
    ):
        assert sequence.tokens == tokens[: len(sequence.tokens)]
        end = next((at for at, token in enumerate(tokens) if token in chat_format.end_ids), None)
        whole = chat_format.reader.read(chat_format.decode(tokens[:end]), "cut" if end is None else "ended")
        assert sequence.answer == whole.answer
    return sequences


def reasoner():
    """Closes its reasoning at a random point, or never."""
    words, built = tokenizer(TEMPLATE + "<think>"), endless("qwen2")
    words.add_tokens(["</think>"])
    built.lm_head.weight.data[words.convert_tokens_to_ids("</think>")] *= 3
    return engine(built, words, PROTOCOL.decoding.model_copy(update={"reasoning_budget": 40}))


def compute(engine, root, study, experiments):
    """Runs experiments in this process, and gives the model's store as a new reader finds it."""
    model = Model("tiny")
    variant = Variant.of(model, "tiny", "tiny", "fp32", PROTOCOL.decoding)
    job = Job(
        model=model, variant=variant, store=root, store_name=variant.key, study=study, experiments=list(experiments)
    )
    run_experiments(engine, job, lambda *event: None)
    return Store(root).model_store(variant.key).under(study.settings)
