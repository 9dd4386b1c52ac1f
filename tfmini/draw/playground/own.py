"""How the settings and the menus adapt to the user's own data and network."""

from dataclasses import replace
from typing import Any

from tfmini.draw.playground.data import Data, sets_for
from tfmini.draw.playground.settings import OPTIMIZERS, OWN, Settings
from tfmini.errors import ArgumentError, DataError
from tfmini.network import Network

FEW_ROWS = 20  # of which none are held out, unless that is asked for


def usual_settings(data: Data | None, network: Network | None) -> Settings:
    """Those that suit the user's data, and that go on as the user's network was last trained."""
    settings = Settings()
    if data and len(data.X) < FEW_ROWS:
        settings = replace(settings, validation_split=0.0)
    if network:
        hidden, activation = tuple(network.sizes[1:-1]), network.activations[0]
        settings = replace(settings, hidden=hidden, activation=activation, scale=network.scale, seed=network.seed)
    if network and (progress := network.progress).steps:
        optimizer, rates = progress.optimizer, set(progress.dropout)
        dropout = OWN if len(rates) > 1 else max(rates, default=0.0)
        settings = replace(settings, optimizer=OWN, batch_size=progress.batch_size, l2=progress.l2, dropout=dropout)
        for name, kind in OPTIMIZERS.items():
            if not callable(optimizer.learning_rate) and optimizer == kind(optimizer.learning_rate):
                settings = replace(settings, optimizer=name, learning_rate=optimizer.learning_rate)
    return settings


def own_options(data: Data | None, network: Network | None) -> dict[str, dict[str, str]]:
    """What the menus offer because of what the user has brought. The first data is the usual one."""
    sets = [] if data and network else sets_for(network)
    options = {"data": ({OWN: "own data"} if data else {}) | {name: name for name in sets}}
    if not options["data"]:
        raise DataError("none of the playground's data suits this network; give its data too: tf.playground(X, y, net)")
    if network and network.progress.steps:
        options["optimizer"] = {OWN: f"its own {type(network.progress.optimizer).__name__}"}
        options |= {"dropout": {OWN: "its own"}} if len(set(network.progress.dropout)) > 1 else {}
    return options


def by_name(setting: str, given: Any, names: list[str]) -> Any:
    """Columns that are given by their names, as their numbers."""
    if isinstance(given, list | tuple):
        for one in given:
            if isinstance(one, str) and one not in names:
                raise ArgumentError.unknown("column", one, names)
        return [names.index(one) if isinstance(one, str) else one for one in given]
    return names.index(given) if given in names and not given.isdigit() else given
