"""For `kdbg profile`, records the configurations that an autotuner tries, their times, and its choice."""

from __future__ import annotations

import math
from collections.abc import Iterable
from typing import Any

from . import _spool
from ._host import add_event, innermost, key_field, now, timed, wrap
from ._spool import Field


def _config_text(config: Any) -> str:
    settings = [*config.kwargs.items(), ("num_warps", config.num_warps), ("num_stages", config.num_stages)]
    return ", ".join(f"{name}={value}" for name, value in settings)


def _trials(milliseconds: Iterable[tuple[str, float]], chosen: str) -> list[Field]:
    """A configuration that was timed twice keeps its later time. One that failed has none."""
    fields: list[Field] = []
    for config, time in dict(milliseconds).items():
        measured = [("time", round(time * 1e6))] if math.isfinite(time) and time >= 0 else []
        fields.append(("trial", _spool.encode([("config", config), ("chosen", int(config == chosen)), *measured])))
    return fields


class _TritonTuning:
    """Autotuner.run is left alone, since every launch passes through it. It prunes, then times all that are left."""

    def __init__(self, tuner: Any, arguments: dict[str, Any], count: int) -> None:
        self.start = now()
        self.count = count
        self.times: list[tuple[str, Any]] = []
        named = {**(tuner.nargs or {}), **arguments}
        keys = [key_field(name, named[name]) for name in tuner.keys if type(named.get(name)) in (bool, int, float, str)]
        self.fields: list[Field] = [("tuner", "triton"), ("name", tuner.base_fn.__name__), *keys]

    def add(self, config: Any, time: Any) -> None:
        """`time` is a list that starts with the median, or that alone."""
        self.times.append((_config_text(config), time))
        if len(self.times) == self.count:
            chosen = min(self.times, key=lambda trial: trial[1])[0]
            medians = ((text, time[0] if isinstance(time, (list, tuple)) else time) for text, time in self.times)
            add_event("tuning", self.start, [*self.fields, *_trials(medians, chosen)])


def follow_triton(module: Any) -> None:
    running: dict[int, _TritonTuning] = {}

    @wrap(module.Autotuner, "prune_configs")
    def pruning(original: Any, self: Any, /, *args: Any, **kwargs: Any) -> Any:
        configs = original(self, *args, **kwargs)
        with _spool.harmless("follow Triton's autotuner"):
            running[id(self)] = _TritonTuning(self, args[0], len(configs))
        return configs

    @wrap(module.Autotuner, "_bench")
    def timing(original: Any, self: Any, /, *args: Any, **kwargs: Any) -> Any:
        time = original(self, *args, **kwargs)
        with _spool.harmless("follow Triton's autotuner"):
            if id(self) in running:
                running[id(self)].add(kwargs["config"], time)
        return time


def follow_inductor(module: Any) -> None:
    @wrap(module.CachingAutotuner, "bench")
    def timing(original: Any, self: Any, /, *args: Any, **kwargs: Any) -> Any:
        time = original(self, *args, **kwargs)
        if args and (event := innermost("inductor tuning")):
            event.notes.append((args[0], time))
        return time

    def tuning(original: Any, self: Any, /, *args: Any, **kwargs: Any) -> Any:
        with timed("tuning", "inductor tuning") as event:
            best = original(self, *args, **kwargs)
            with _spool.harmless("follow Inductor's autotuner"):
                if event.notes:
                    times = ((_config_text(launcher.config), time) for launcher, time in event.notes)
                    chosen = _config_text((best or self.launchers[0]).config)
                    name = self.inductor_meta.get("kernel_name", self.fn.__name__)
                    event.fields += [("tuner", "inductor"), ("name", name), *_trials(times, chosen)]
            return best

    for name in ("autotune_to_one_config", "coordinate_descent_tuning"):
        wrap(module.CachingAutotuner, name)(tuning)


def _record_templates(name: str, input_nodes: Any, timings: Any, elapse: float, *_: Any, **__: Any) -> None:
    def text_of(choice: Any) -> str:
        return f"{choice.name} {getattr(choice, 'description', '')}".strip()

    if timings:
        shapes = ", ".join(str(list(node.get_size())) for node in input_nodes)
        trials = _trials(
            ((text_of(choice), time) for choice, time in timings.items()), text_of(min(timings, key=timings.get))
        )
        add_event(
            "tuning", now() - round(elapse * 1e9), [("tuner", "inductor"), ("name", f"{name}({shapes})"), *trials]
        )


def follow_inductor_templates(module: Any) -> None:
    """With max-autotune, Inductor times its matmul templates against the library's kernel."""

    @wrap(module.AlgorithmSelectorCache, "log_results")
    def logging(original: Any, /, *args: Any, **kwargs: Any) -> Any:
        with _spool.harmless("follow Inductor's choice of templates"):
            _record_templates(*args, **kwargs)
        return original(*args, **kwargs)
