"""The epochs that remain of a run: train, score on development data, and now and then save."""

import logging
import math
import time
from collections.abc import Sequence
from typing import Any

import numpy as np

from negjax.annotation.sentence import Sentence
from negjax.config import TrainingSettings
from negjax.errors import NegjaxError
from negjax.neural.model_folder import Choice
from negjax.neural.prediction import Predictor
from negjax.neural.process import return_freed_memory
from negjax.neural.training.folder import PassFolder
from negjax.neural.training.loop import Trainer
from negjax.neural.training.progress import Progress
from negjax.neural.training.selection import keep_best
from negjax.neural.training.team import Team

_log = logging.getLogger(__name__)


def train_epochs(
    folder: PassFolder,
    settings: TrainingSettings,
    *,
    team: Team,
    trainer: Trainer,
    predictor: Predictor,
    dev: Sequence[Sentence],
    save_seconds: int,
) -> None:
    """Goes on from what the folder holds."""
    start, model = time.perf_counter(), predictor.model
    history: list[dict[str, Any]] = []
    if folder.latest.exists():
        state, record = folder.latest.load(like=trainer.state_shapes())
        history = record["history"]
        _log.info("Resuming after epoch %d.", history[-1]["epoch"])
    else:
        state = trainer.initial_state()
    best = saved = folder.model.load_best(model) if history or folder.model.has_weights() else None
    done, saved_at = len(history) // settings.num_seeds, -math.inf
    questions = predictor.prepare(dev)

    with Progress(done, settings.epochs, trainer.schedule.steps_per_epoch) as progress:
        if done < settings.epochs:
            team.start(trainer, state)
        for epoch in range(done + 1, settings.epochs + 1):
            del state  # With an encoder, this copy on the host takes gigabytes.
            return_freed_memory()
            state, losses = team.run_epoch(epoch, progress.step)
            if not np.isfinite(losses).all():
                if best is not None and best is not saved:
                    folder.model.save_best(best)
                raise _divergence(losses, settings.seeds, epoch)
            scores: list[Any] = [None] * settings.num_seeds
            if is_scored := epoch in (1, settings.epochs) or epoch % settings.score_every == 0:
                answers = predictor.answer(predictor.devices.place(state.weights), questions)
                scores = [model.dev_scores(dev, seed) for seed in answers]
            seconds, start = round(time.perf_counter() - start, 2), time.perf_counter()
            lines = [
                {"epoch": epoch, "seed": seed, "loss": loss, "dev": s, "seconds": seconds}
                for seed, loss, s in zip(
                    settings.seeds, losses.mean(1).tolist(), scores, strict=True
                )
            ]
            history += lines
            if is_scored or best is None:
                choices = [_choice(line, settings.select_by, model.goal) for line in lines]
                best = keep_best(best, state.weights, choices)
            if epoch == settings.epochs or time.perf_counter() - saved_at >= save_seconds:
                if best is not saved:  # First: if the rest is cut short, epochs are run again.
                    folder.model.save_best(best)
                folder.latest.save(state, {"history": history})
                saved, saved_at = best, time.perf_counter()
            folder.write_metrics(history)
            progress.finish_epoch(lines, model.goal, best.choices[best.chosen].fn)
    folder.write_metrics(history)


def _choice(line: dict[str, Any], select_by: str, goal: str) -> Choice:
    scores = line["dev"]
    measure = "arcs" if select_by == "arcs" and "arcs" in scores else goal  # Cues have no arcs.
    return Choice(line["seed"], line["epoch"], scores[measure], scores[goal])


def _divergence(losses: np.ndarray, seeds: range, epoch: int) -> NegjaxError:
    step, index = np.argwhere(~np.isfinite(losses.T))[0]
    return NegjaxError(
        f"Training stopped: the loss of seed {seeds[index]} is not finite at step {step + 1} "
        f"of epoch {epoch}. Earlier checkpoints are intact. Try a lower --learning_rate, or "
        "whichever rate is this pass's or its encoder's."
    )
