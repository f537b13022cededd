"""The PyTorch network as Thinc sees it."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, NamedTuple

import torch
from thinc.api import Optimizer, Shim, get_torch_default_device
from torch import Tensor, nn

from spacy_cner.architectures import storage
from spacy_cner.architectures.optimiser import FusedOptimiser
from spacy_cner.errors import CnerError
from spacy_cner.network.batch import Batch
from spacy_cner.network.tagger import Parts, Tagger
from spacy_cner.network.threads import one_thread


class Origins(NamedTuple):
    """For labels of entities, and then of matches: each one's number in an earlier network."""

    labels: Mapping[int, int]
    matches: Mapping[int, int]


def _rows(origins: Mapping[int, int], each: int) -> tuple[Tensor, ...]:
    """The new and the old rows of a table with one for no label, and then `each` for a label."""
    pairs = [(a * each + i, b * each + i) for a, b in origins.items() for i in range(1, each + 1)]
    return torch.tensor([(0, 0), *pairs]).unbind(1)


class TaggerShim(Shim):
    """Holds no network until `build` or `from_bytes` supplies the sizes that data decides."""

    def __init__(self, parts: Parts) -> None:
        super().__init__(None)
        self.parts = parts

    def __getstate__(self) -> dict[str, Any]:
        # As bytes: multiprocessing would move tensors to shared memory, which may be scarce.
        return {"parts": self.parts, "weights": self.to_bytes()}

    def __setstate__(self, state: dict[str, Any]) -> None:
        TaggerShim.__init__(self, state["parts"])
        self.from_bytes(state["weights"])

    @property
    def network(self) -> Tagger:
        if self._model is None:
            raise CnerError("The cner component has no weights: train it, or load a trained one.")
        return self._model

    @property
    def trainable(self) -> list[Tensor]:
        return [parameter for parameter in self.network.parameters() if parameter.requires_grad]

    @one_thread()
    def build(self, sizes: Mapping[str, int], pretrained: Mapping[str, Tensor]) -> None:
        network = Tagger(self.parts, sizes)
        for module in network.modules() if pretrained else ():
            if adopt := getattr(module, "adopt", None):
                adopt(pretrained)
        self._model, self._optimizer = network.to(get_torch_default_device()), None

    @one_thread()
    def inherit(self, base: Tagger, sizes: Mapping[str, int], origins: Origins) -> None:
        """Start from a trained network. What it has no origin for starts at random."""
        self.build(base.sizes, {})
        self._load(base.state_dict(), "The base pipeline")
        old = self.network.state_dict()
        self.build({**base.sizes, **sizes}, {})
        tags = _rows(origins.labels, (len(base.decoder.transitions) - 1) // base.sizes["labels"])
        ours: Any
        theirs: Any
        for name, tensor in self.network.state_dict().items():
            if name not in old:
                continue
            if name.startswith(("decoder.", "inner.")):
                ours, theirs = (
                    (rows[:, None], rows) if name.endswith("transitions") else rows for rows in tags
                )
            elif name.endswith("labels"):
                ours, theirs = _rows(origins.matches, 1)
            else:
                ours = theirs = tuple(map(slice, old[name].shape))
            tensor[ours] = old[name][theirs]

    @one_thread()
    def transfer(self, source: Tagger) -> None:
        """Take another recogniser's first encoder, and the embedders that feed it."""
        ours, theirs = (
            nn.ModuleList([network.embedders, *list(network.encoders.values())[:1]]).state_dict()
            for network in (self.network, source)
        )
        # The vectors of matches' labels belong to their own task.
        shapes = [{k: x[k].shape for k in x if not k.endswith("labels")} for x in (ours, theirs)]
        if shapes[0] != shapes[1]:
            raise CnerError(
                "The pipeline to transfer from must have the same embedders, first encoder and "
                "pretrained folder."
            )
        for name in shapes[0]:
            ours[name].copy_(theirs[name])

    def _load(self, tensors: Mapping[str, Tensor], name: str) -> None:
        try:
            self.network.load_state_dict(tensors)
        except RuntimeError as error:
            raise CnerError(f"{name} does not fit the model in the config. {error}") from None

    def __call__(self, inputs: Batch, is_train: bool) -> tuple[Tensor, Callable[[Tensor], None]]:
        with torch.enable_grad() if is_train else torch.inference_mode():
            scores = self.network(inputs)
        return scores.detach(), scores.backward

    @one_thread()
    def finish_update(self, optimizer: Optimizer) -> None:
        if self._optimizer is None or self._optimizer.settings is not optimizer:
            self._optimizer = FusedOptimiser(self.trainable, optimizer, (self.id, "averages"))
        self._optimizer.step()
        self.network.forget()

    @contextmanager
    def use_params(self, params: Mapping[Any, Any]) -> Iterator[None]:
        averages = params.get((self.id, "averages"), ())
        pairs = zip(self.trainable, averages, strict=True) if averages else ()
        swapped = [(parameter, parameter.data, average) for parameter, average in pairs]
        for parameter, _, average in swapped:
            parameter.data = average
        if swapped:
            self.network.forget()
        try:
            yield
        finally:
            for parameter, own, _ in swapped:
                parameter.data = own
            if swapped:
                self.network.forget()

    def to_device(self, device_type: str, device_id: int) -> None:
        self.network.to("cpu" if device_type == "cpu" else f"cuda:{device_id}")
        self.network.forget()

    @one_thread()
    def to_bytes(self) -> bytes:
        if self._model is None:
            return b""
        return storage.dump(self.network.state_dict(), {"sizes": self.network.sizes})

    @one_thread()
    def from_bytes(self, data: bytes, name: str = "The cner weights") -> TaggerShim:
        if data:
            tensors, header = storage.load(data, name)
            with torch.random.fork_rng(devices=[]):  # loading leaves the host's seed alone
                self.build(header["sizes"], {})
            self._load(tensors, name)
        return self
