"""Training, beside stock PyTorch. Both sides use a GPU if there is one."""

import tempfile
from pathlib import Path
from unittest.mock import patch

import torch
from torch import nn

from common import ROOT, dataset, main, seconds
from crashsev import BiLSTMClassifier, DBSAdam, FocalLoss
from crashsev.nn.training import resolve_device
from crashsev.preprocessing.prepared import prepare_run
from crashsev.settings.params import read_params
from crashsev.settings.sections import Settings
from crashsev.studies import matched_rates
from crashsev.studies.runner import Runner
from crashsev.studies.stages import planned
from crashsev.studies.study import Study

DEVICE = resolve_device("auto")
STUDY_EPOCHS = 30 if DEVICE.type == "cuda" else 10


class Stock(nn.Module):
    """The paper's network as anyone would write it."""

    def __init__(self, inputs, classes):
        super().__init__()
        self.first = nn.LSTM(inputs, 256, batch_first=True, bidirectional=True)
        self.second = nn.LSTM(256, 128, batch_first=True, bidirectional=True)
        self.drop = nn.Dropout(0.4)
        self.head = nn.Sequential(
            nn.Linear(128, 64), nn.ReLU(), nn.Dropout(0.4), nn.Linear(64, classes)
        )

    def forward(self, x):
        for lstm in (self.first, self.second):
            x = self.drop(torch.add(*lstm(x)[0].chunk(2, -1)))
        return self.head(x[:, 0])


def stock_fit(X, y, epochs):
    net, loss = Stock(X.shape[1], y.max() + 1).to(DEVICE), FocalLoss(2, 0.25).to(DEVICE)
    optimizer = torch.optim.Adam(net.parameters())
    X, y = torch.tensor(X[:, None], device=DEVICE), torch.tensor(y, device=DEVICE).long()
    for _ in range(epochs):
        for rows in torch.randperm(len(y)).to(DEVICE).split(32):
            optimizer.zero_grad()
            value = loss(net(X[rows]), y[rows])
            value.backward()
            optimizer.step()
    return value.item()


def our_fit(X, y, epochs):
    BiLSTMClassifier(max_epochs=epochs, patience=None, random_state=0).fit(X, y)


def one_fit(side, name):
    """About 1,500 steps, on the same batches in the same order."""
    data = dataset(name)
    X, y = prepare_run(data, Settings(), data.declaration.paper, tuning=False).rows
    fit, order = (
        our_fit if side == "ours" else stock_fit,
        torch.randperm(len(y), generator=torch.manual_seed(0)),
    )
    fit(X[::40], y[::40], 1)  # Both sides import torch's compiler on first use.
    with patch("torch.randperm", lambda *_, **__: order):
        return seconds(lambda: fit(X, y, max(1, 48_000 // len(y))))


def optimizer_study(side):
    """The 40 fits of Tables 15 to 17, without early stopping so that both sides do equal work."""
    params, plan = planned(read_params(ROOT / "params.yaml"), "dbs_adam")
    study = Study("benchmark", params, Runner())
    schedule = {"bilstm": {"max_epochs": STUDY_EPOCHS, "patience": None}}
    variant = plan.proposed(study.params)
    cases = {
        ("bench", name, seed): one.changed(schedule).seeded(seed)
        for name, one in plan.compared(study.params).items()
        for seed in plan.seeds
    }

    def fit(variants):
        return study.fit("Optimisers", {case: ("as_published", v) for case, v in variants.items()})

    if side == "ours":
        with tempfile.TemporaryDirectory() as folder:
            study.runner = Runner(Path(folder))
            return seconds(lambda: fit(matched_rates.matched_controls(cases, fit(cases))))
    X, y = prepare_run(study.data(variant.dataset), variant, "smote_enn", tuning=False).rows
    rows = torch.randperm(len(y))[: int(len(y) * 0.8 * 0.85)].numpy()
    stock_fit(X[::40], y[::40], 1)
    repeats = 1 if DEVICE.type == "cuda" else 3
    fits = len(plan.seeds) * (len(plan.optimizers) + 2)
    return {
        "seconds": fits * seconds(lambda: stock_fit(X[rows], y[rows], STUDY_EPOCHS), repeats),
        "note": f"a fit × {fits}",
    }


def optimizer_step(side, model):
    net = {
        "small_mlp": lambda: nn.Sequential(nn.Linear(20, 32), nn.ReLU(), nn.Linear(32, 3)),
        "bilstm": lambda: Stock(63, 3),
        "transformer": lambda: nn.Transformer(256, 4, 4, 4, 1024, batch_first=True),
    }[model]().to(DEVICE)
    for parameter in net.parameters():
        parameter.grad = torch.randn_like(parameter)
    optimizer = (DBSAdam if side == "ours" else torch.optim.Adam)(net.parameters())
    loss = {"loss": torch.ones((), device=DEVICE)} if side == "ours" else {}

    def steps():
        for _ in range(20):
            optimizer.step(**loss)
        next(net.parameters()).sum().item()  # Waits for a GPU.

    return seconds(steps, repeats=15) / 20


if __name__ == "__main__":
    main(globals())
