"""What a run would take, and which claims it could decide."""

from collections import defaultdict
from collections.abc import Iterator
from textwrap import fill, indent

from listcount.architectures import Lacks, foreseen_lacks, not_packed, saved_quantisation
from listcount.backends import hub
from listcount.backends.machine import GB, memory_needed
from listcount.backends.shape import Shape
from listcount.errors import Unavailable, one_line
from listcount.experiments.corpora import obstacle
from listcount.experiments.registry import ruled_out
from listcount.run.provider import Provider
from listcount.run.settings import Settings
from listcount.run.status import ModelStatus
from listcount.run.workload import Workload
from listcount.store.store import Store
from listcount.verdicts.result import Case

LACKING = "a model is lacking"
UNITS = ((86_400, "days"), (3600, "hours"), (60, "minutes"), (1, "seconds"))
Statuses = dict[str, ModelStatus | None]  # None for a model with work to do


def describe(
    settings: Settings, store: Store, cases: list[Case], providers: dict[str, Provider], statuses: Statuses
) -> Iterator[str]:
    for name in settings.wanted:
        if name in providers:
            yield from _model(providers[name], statuses[name])
    subjects: dict[tuple[str, str], list[str]] = defaultdict(list)
    lacks = {name: _lacks(provider) for name, provider in providers.items()}
    for case in cases:
        if not case.undefined:
            refusals = filter(None, (ruled_out(case.experiments, lacks.get(name, {})) for name in case.models))
            subjects[next(refusals, None) or _need(settings, store, case, statuses), case.id].append(case.subject)
    groups: dict[tuple[str, str], list[str]] = defaultdict(list)
    for (need, claim), names in subjects.items():
        groups[need, "" if need == LACKING else f" for {', '.join(names)}"].append(claim)
    for (need, whom), claims in sorted(groups.items()):
        yield f"Cannot be decided{whom} ({need}):" if need else f"Can be decided{whom}:"
        yield indent(fill(", ".join(claims), 116), "  ")
    for option, given in (("--size=auto", settings.options.auto), ("--robustness", settings.options.robustness)):
        if given:
            yield f"{option} adds work that depends on the answers, and is not all counted: up to about as much again."
    yield "Nothing was run. A claim can still turn out inconclusive, or not applicable to a model."


def _model(provider: Provider, status: ModelStatus | None) -> Iterator[str]:
    model = provider.model
    yield f"{provider.name} ({model.source})"
    if status and not status.problem:
        yield "  Its evidence is stored: nothing to download, and 0 prompts to run."
        return
    if not model.endpoint:
        yield from _cost(provider)
    yield f"  gets:     {_gets(provider)}"
    work = Workload.of(provider, _lacks(provider))
    reruns = f"at most {work.reruns:,} reruns for interventions and controls"
    yield f"  to run:   at most {work.prompts:,} prompts, and {reruns}"
    yield f"  time:     {_time(provider, work)}"
    if provider.old_stores:
        yield "  Release 0.1 stored evidence of it. Only what that release may have got wrong is run again."
    if status:
        yield f"  It cannot be run here: {status.problem}"


def _lacks(provider: Provider) -> Lacks:
    """What was found at load, or failing that what its config foretells."""
    examined = any(manifest.anatomy for manifest in provider.model_store.manifests())
    return provider.lacks() or ({} if examined else foreseen_lacks(provider.config))


def _gets(provider: Provider) -> str:
    lacks, config = _lacks(provider), provider.config
    if "residuals" in lacks:
        return f"answers alone, since {lacks['residuals']}"
    if lacks:
        return f"answers and probes, but no lens, block split or interventions, since {lacks['writes']}"
    if not config:
        return "not known without its config"
    why = not_packed(config, provider.model.trust_remote_code and "auto_map" in config)
    everything = "answers, probes, the lens, the block split and interventions"
    if why:
        return f"{everything}, if their check at load passes, on the slower hooked path ({why})"
    return f"{everything}, on the packed path"


def _cost(provider: Provider) -> Iterator[str]:
    """From the Hub or the folder; failing that, from the fixture."""
    model, weights, parameters = provider.model, provider.weights, provider.parameters
    precision = model.precision or provider.executor.precision
    download = provider.download_bytes if weights else 2 * parameters
    memory = memory_needed(*provider.footprint) if weights else memory_needed(parameters, precision)
    form = "as it was saved, quantised" if saved_quantisation(provider.config) else f"in {precision}"
    if machine := provider.machine:
        room = f"{machine.to_stream / GB:.1f} GB"
        form += f", so it is streamed through {room}" if provider.streamed else ", resident"
    gated = "; gated, so accept it and set HF_TOKEN" if model.gated or (weights and weights.gated) else ""
    if parameters:
        yield f"  download: {download / GB:.1f} GB"
        size = weights.size if weights else download
        yield f"  disk:     {size / GB:.1f} GB of weights; {hub.free_disk() / GB:.0f} GB is free"
        yield f"  memory:   {memory / GB:.1f} GB {form}"
    else:
        yield "  download, disk and memory: not known"
    yield f"  licence:  {(weights and weights.licence) or 'not known here'}{gated}"


def _time(provider: Provider, work: Workload) -> str:
    parameters = provider.parameters
    if provider.model.endpoint or not parameters or not (machine := provider.machine):
        return "not known from here"
    shape, precision = Shape.of(parameters, provider.config), provider.model.precision or machine.precision
    try:
        seconds = work.seconds(shape, precision, machine, provider.streamed)
    except (Unavailable, OSError) as error:
        return f"not known, since this machine could not be measured: {one_line(error)}"
    unit, name = next(scale for scale in UNITS if seconds >= 2 * scale[0] or scale is UNITS[-1])
    return f"about {max(seconds / unit, 2):,.0f} {name} on this machine, for {round(work.tokens, -2):,.0f} tokens"


def _need(settings: Settings, store: Store, case: Case, statuses: Statuses) -> str:
    """What stands between this run and a verdict."""
    for status in filter(None, map(statuses.get, case.models)):
        if status.problem and {*case.experiments} - {*status.done}:
            return LACKING
    for name in case.corpora:
        corpus = getattr(settings.study.protocol.corpora, name)
        if problem := obstacle(corpus, store, settings.options.compute, settings.options.corpora):
            return problem.rstrip(".")
    size = settings.thresholds.gates_of(case.id).size or 0
    return f"--size={size} or more is needed" if case.looks[0] < size else ""
