"""A trained model, and classifying with it.

The kernels are imported where they are used: an export needs a model's intervals, and Numba is slow to load.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from hashlib import sha256
from io import BytesIO
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from ..errors import InputError
from ..formats.atomic import atomic
from ..formats.events import Events, Instrument
from ..names import find_channels
from .abundance import Abundance, Confusion
from .adaptation import Adaptation
from .file import decode, encode
from .network import Network
from .outcomes import OUTCOMES, UNKNOWN
from .probability import Calibration
from .recipe import Recipe, check_theta
from .roles import Role, role_from_name
from .transform import Transform
from .variation import REJECTION_VARIATION, USUAL_VARIATION

if TYPE_CHECKING:
    from ..kernels.plan import Plan
    from .populations import Populations


class Classification(NamedTuple):
    labels: np.ndarray  # int16: an index into the classes, UNKNOWN or INVALID
    activation: np.ndarray  # float32: what is compared with θ, which is NaN for an invalid event


@dataclass(frozen=True)
class HeldOut:
    """What became of training events in networks that were fitted without them."""

    truth: np.ndarray
    best: np.ndarray  # the best class, whether or not it was rejected
    activation: np.ndarray


@dataclass(frozen=True)
class TrainingEvents:
    """Training events that the model keeps, so that others can be derived from it at sea."""

    values: np.ndarray
    labels: np.ndarray


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    classes: tuple[str, ...]
    channels: tuple[str, ...]
    transform: Transform
    network: Network
    theta: float  # what most classes have
    thresholds: np.ndarray  # float32: θ for events whose best class is each class
    calibration: Calibration
    held_out: HeldOut
    sample: TrainingEvents
    recipe: Recipe
    instrument: Instrument
    given_roles: dict[str, Role] = field(default_factory=dict)  # where a class's name does not give its role
    # How much the labels vary between files, for the classes that had several. `Confusion` defines it.
    variation: dict[str, float] = field(default_factory=dict)

    def __repr__(self) -> str:
        nodes = len(self.network.centres)
        return f"<Model of {len(self.classes)} classes, {len(self.channels)} channels and {nodes} nodes>"

    @classmethod
    def load(cls, path: str | PathLike[str]) -> "Model":
        try:
            with Path(path).open("rb") as file:
                return decode(cls, file, path)
        except OSError as error:
            raise InputError(
                f"{path}: {error.strerror}; give a model file from `phytostream train`"
            ) from None

    @classmethod
    def from_bytes(cls, blob: bytes, name: object = "model") -> "Model":
        return decode(cls, BytesIO(blob), name)

    def save(self, path: str | PathLike[str]) -> None:
        with atomic(Path(path)) as temporary:
            temporary.write_bytes(self.to_bytes())

    def to_bytes(self) -> bytes:
        return encode(self.as_base() if self.adaptation.moved else self)

    @cached_property
    def fingerprint(self) -> str:
        return sha256(self.to_bytes()).hexdigest()[:12]

    @cached_property
    def roles(self) -> tuple[Role, ...]:
        """What each class is: "taxon", "bead" or "debris"."""
        return tuple(self.given_roles.get(name, role_from_name(name)) for name in self.classes)

    @cached_property
    def is_taxon(self) -> np.ndarray:
        """For each class, whether it enters shares, diversity and the analyses."""
        return np.array([role == "taxon" for role in self.roles])

    def with_theta(self, theta: float) -> "Model":
        """The same model with one θ for every class."""
        check_theta(theta, self.recipe.criterion)
        return replace(self, theta=float(theta), thresholds=np.full(len(self.classes), theta, np.float32))

    def mismatch(self, instrument: Instrument) -> str | None:
        """How `instrument` differs from the one that the model was trained on."""
        return self.instrument.difference(instrument, self.channels)

    def check_instrument(
        self, instrument: Instrument, source: object, option: str = "--allow-other-instrument"
    ) -> None:
        """Refuse events from another instrument or other gains. `option` is how the user overrides that."""
        if difference := self.mismatch(instrument):
            raise InputError(
                f"{source}: the model does not hold for it ({difference}); "
                f"refit the model to such files with `phytostream adapt`, or pass {option}"
            )

    def columns(self, channels: Sequence[str], source: object = "events") -> np.ndarray:
        """Where the model's channels are among `channels`."""
        return find_channels(self.channels, channels, source)

    def classify(self, X: Any, threads: int = 1, *, columns: np.ndarray | None = None) -> Classification:
        """Name each row of `Events` or a data frame, by channel name, or of an array in the model's order.

        `columns` picks the model's channels from a wider array, with no copy.
        """
        from ..kernels.classify import classify

        if threads < 1:
            raise InputError(f"{threads} threads cannot classify; give 1 or more")
        values, columns = self._locate(X, columns)
        summed = self.recipe.criterion == "sum"
        return Classification(*classify(self._plan, values, columns, self.thresholds, summed, threads))

    def adapt(self, X: Any, *, columns: np.ndarray | None = None) -> "Model":
        """The model as moved to fit one sample's unlabelled events, which are given as for `classify`.

        Nothing moves where the evidence is too little. The result's `adaptation` says what was found.
        """
        return self.with_adaptation(self._measure(X, columns, move=True))

    def unadapted(self, X: Any, *, columns: np.ndarray | None = None) -> Adaptation:
        """An adaptation that moves nothing, with the misfit and the drift that the sample then has."""
        return self._measure(X, columns, move=False)

    def with_adaptation(self, adaptation: Adaptation) -> "Model":
        """The model that `adapt` gave with this adaptation. An earlier adaptation is replaced by it."""
        from ..kernels.plan import move_plan
        from .following import shifts_in_u

        base = self.base
        if len(adaptation.gains) != len(base.channels) or not set(adaptation.shifts) <= set(base.classes):
            raise InputError("the adaptation is not of this model; use the model that it was made with")
        shifts = shifts_in_u(base, adaptation) / base.transform.spread
        transform = replace(base.transform, cofactor=base.transform.cofactor * adaptation.gains)
        network = replace(base.network, centres=base.network.centres + shifts[base.network.node_class])
        adapted = replace(base, transform=transform, network=network)
        plan = move_plan(base._plan, transform.cofactor, network.centres) if adaptation.moved else base._plan
        vars(adapted).update(base=base, adaptation=adaptation, _plan=plan)
        return adapted

    def as_base(self) -> "Model":
        """An adapted model as one in its own right, whose training events have moved with its nodes."""
        base = self.base
        first_nodes = np.searchsorted(base.network.node_class, np.arange(len(base.classes)))
        shifts = (self.network.centres - base.network.centres)[first_nodes]
        z = base.transform.apply(base.sample.values, np.float64) + shifts[base.sample.labels]
        return replace(self, sample=replace(base.sample, values=self.transform.invert(z).astype(np.float32)))

    @cached_property
    def base(self) -> "Model":
        """The model that this one was adapted from, or else itself."""
        return self

    @cached_property
    def adaptation(self) -> Adaptation:
        """How this model was moved from its `base`."""
        return Adaptation(gains=(1.0,) * len(self.channels))

    @cached_property
    def populations(self) -> "Populations":
        from .populations import find_populations

        return find_populations(self.base)

    def _measure(self, X: Any, columns: np.ndarray | None, move: bool) -> Adaptation:
        from .following import find_adaptation

        values, columns = self._locate(X, columns)
        kept = X.kept if isinstance(X, Events) else None
        rows = np.arange(len(values)) if kept is None else np.flatnonzero(kept)
        return find_adaptation(self.base, values, rows, columns, move=move)

    def probabilities(self, X: Any) -> np.ndarray:
        """Events × classes, for an event of a known class when all classes are equally common."""
        values, columns = self._locate(X, None)
        result = np.empty((len(values), len(self.classes)))
        for start in range(0, len(values), 2048):  # blocks that stay in the cache
            z = self.transform.apply(values[start : start + 2048, columns], np.float64)
            result[start : start + 2048] = self.calibration.probabilities(self.network.relative_outputs(z))
        return result

    def count(self, labels: np.ndarray) -> np.ndarray:
        """Events of each class, then invalid and unknown ones: `counts[label]` holds for every label."""
        from ..kernels.classify import count_labels

        counts = np.zeros(len(self.classes) + 2, np.int64)
        count_labels(labels, counts)
        return counts

    def abundance(self, counts: np.ndarray, misfit: float | np.ndarray = 0.0) -> Abundance:
        """The cells of each class behind `counts`, which is one result of `count` or an array of them.

        `misfit`, from the `adaptation` of each sample, widens the intervals.
        """
        return self.confusion.cells(self._known(counts), misfit)

    def proportions(self, counts: np.ndarray, misfit: float | np.ndarray = 0.0) -> Abundance:
        """As `abundance`, in shares of the cells of known taxa. Beads and debris have NaN."""
        return self.confusion.proportions(self._known(counts), misfit, self.is_taxon)

    @cached_property
    def confusion(self) -> Confusion:
        held, classes = self.held_out, len(self.classes)
        events = np.zeros((classes, classes + 1), np.int64)
        labels = np.where(held.activation < self.thresholds[held.best], UNKNOWN, held.best)
        np.add.at(events, (held.truth, labels), 1)
        variation = np.array([self.variation.get(name, USUAL_VARIATION) for name in self.classes])
        return Confusion(events, variation, REJECTION_VARIATION)

    def _known(self, counts: np.ndarray) -> np.ndarray:
        if np.shape(counts)[-1:] not in ((len(self.classes),), (len(self.classes) + len(OUTCOMES),)):
            raise InputError(f"counts of shape {np.shape(counts)} are not from this model's `count`")
        return np.asarray(counts)[..., : len(self.classes)]

    @cached_property
    def _plan(self) -> "Plan":
        return plan_for(self.transform, self.network)

    def __getstate__(self) -> dict[str, Any]:
        """scikit-learn copies estimators to other machines, and a plan suits one processor only."""
        return {name: value for name, value in vars(self).items() if name != "_plan"}

    def _locate(self, X: Any, columns: np.ndarray | None) -> tuple[np.ndarray, np.ndarray]:
        """The events as an array of native floats, and the columns that the model's channels are in."""
        if isinstance(X, Events):
            X, columns = X.values, self.columns(X.channels) if columns is None else columns
        elif columns is None and all(isinstance(name, str) for name in getattr(X, "columns", [0])):
            X = X[[X.columns[column] for column in self.columns(list(X.columns), "the data frame")]]
        values = np.asarray(X)
        if values.dtype.kind in "SU":
            raise InputError("events are numbers, not text; read a file with `read_events`")
        if values.dtype not in _FLOATS:
            values = values.astype(np.float32)
        wanted = len(self.channels)
        if values.ndim != 2 or (columns is None and values.shape[1] != wanted):
            raise InputError(
                f"events of shape {values.shape} need a column for each of {', '.join(self.channels)}"
            )
        # Indexing checks that the columns exist, which the kernel takes on trust.
        present = np.arange(values.shape[1])
        return values, present if columns is None else present[columns].reshape(wanted)


_FLOATS = np.dtype(np.float32), np.dtype(np.float64)


def plan_for(transform: Transform, network: Network) -> "Plan":
    from ..kernels.plan import make_plan

    covariances = network.covariances * network.width**2 * network.centres.shape[1]
    scales = transform.cofactor, transform.mean, transform.spread
    return make_plan(scales, network.centres, covariances, network.weights, network.bias)
