"""An engine by its name. Each loads a heavy library, so only the one that is asked for is imported."""

from regsel.core.batch import Batch
from regsel.engines.base import Effort, Engine, EngineName


def make_engine(name: EngineName, batch: Batch, effort: Effort | None = None) -> Engine:
    if name == "fast":
        from regsel.engines.fast import FastEngine

        return FastEngine(batch, effort or Effort())
    from regsel.engines.ols import OlsEngine

    return OlsEngine(batch, effort or Effort())
