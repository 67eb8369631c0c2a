"""Fit the ranking weights and the relevance gate, and say how they do on data that they were not fitted on.

    python benchmarks/fit_gate.py DATA_FOLDER [--write | --model NAME]

DATA_FOLDER has a folder for each set, with docs/ and questions.jsonl. Sets whose names start alike
("xquad-en", "xquad-zh") are one family, and are held out together. `--model` scores the shipped weights with
another embedding model instead of fitting.
"""

import argparse
import asyncio
import json
import random
import warnings
from collections import Counter, defaultdict
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from retrieval import CACHE_DIR, SAMPLES, is_right, lines, read_sets
from scipy.optimize import minimize
from scipy.special import softmax
from sklearn.neural_network import MLPClassifier
from sklearn.preprocessing import StandardScaler

from knowledge import gate
from knowledge.background import Background
from knowledge.chunker import Passage, chunk
from knowledge.embedding import DEFAULT_MODEL
from knowledge.embedding.local import LocalEmbedder
from knowledge.index import Builder
from knowledge.ranking import SIGNALS, Evidence, weigh
from knowledge.readers import read_text
from knowledge.terms import terms

RANKED = 5  # The other signals serve the gate alone.
KEPT = {True: 0.955, False: 0.75}  # Of answerable questions: by meaning, and by keywords alone.

# How much each kind of case counts, by its kind and whether passages are wanted.
RELEVANCE = {
    ("set", True): 6, ("set", False): 3.5, ("part of a set", True): 1, ("part of a set", False): 0.7,
    ("set twice", True): 1, ("set twice", False): 0.5, ("notes", True): 2, ("notes", False): 0.7,
    ("one note", True): 3, ("one note", False): 0.7, ("notes in a set", True): 2,
    ("set without keywords", True): 2, ("set without keywords", False): 0.7,
    ("small talk", False): 11, ("small talk in all sets", False): 3, ("elsewhere", False): 1.3,
}  # fmt: skip
WHOLE_SETS = ("set", "set without keywords")
FOLLOW_UP = {
    ("follow-up", True): 3.5, ("small talk in context", False): 10, ("elsewhere in context", False): 1,
    ("new subject", False): 1,
}  # fmt: skip


@dataclass(frozen=True)
class Case:
    kind: str
    name: str  # The set, if any.
    fold: int
    query: str
    asked: Evidence
    right: list[int]  # The passages that answer it.
    context: Evidence | None = None


class Examiner:
    """Puts questions to collections, through the product's own index and ranking."""

    def __init__(self, embedder, background, by_meaning, vectors):
        self.embedder, self.background, self.by_meaning, self.vectors = (
            embedder,
            background,
            by_meaning,
            vectors,
        )
        self.cases = []

    async def vector(self, text, question):
        if (text, question) not in self.vectors:
            self.vectors[text, question] = (await self.embedder.embed([text], question=question))[0]
        return self.vectors[text, question]

    async def index(self, passages):
        builder = Builder(embedded=True)
        for number, passage in enumerate(passages):
            for view in passage.views():
                vector = (await self.vector(view.meaning, False)).astype(np.float16)
                asks = passage.heading.endswith(("?", "？"))
                builder.add([(number, asks, vector.tobytes(), terms(view.words).tobytes())])
        return builder.build()

    async def ask(self, kind, name, fold, index, query, right=(), context=""):
        async def evidence(text):
            meaning = self.background.meaning(await self.vector(text, True)) if self.by_meaning else None
            return weigh([index], text, meaning)

        earlier = await evidence(context) if context else None
        self.cases.append(Case(kind, name, fold, query, await evidence(query), list(right), earlier))


def without_keywords(case, index):
    """As if it were asked in another script, so that every family teaches questions across languages."""
    asked = replace(weigh([index], "", case.asked.meaning), keywords=case.asked.keywords)
    return replace(case, kind="set without keywords", asked=asked)


async def examine(examiner, sets):
    chance, ask = random.Random(0), examiner.ask
    families = sorted({name.partition("-")[0] for name in sets})
    folds = len(families)
    notes = [Passage("", (), note, None) for note, _, _ in SAMPLES["notes"]]
    stray = [
        (kind, number % folds, query)
        for kind, key in (("small talk", "small_talk"), ("elsewhere", "elsewhere"))
        for number, query in enumerate(lines(SAMPLES[key]))
    ]

    everything = []
    for name, (folder, questions) in sets.items():
        fold = families.index(name.partition("-")[0])
        files = sorted((folder / "docs").iterdir())
        found = [(f.name, each) for f in files for each in chunk(read_text(f.read_text("utf-8"), f.stem))]
        passages = [passage for _, passage in found]
        everything += passages
        rights = [[at for at, (f, each) in enumerate(found) if is_right(q, f, each.text)] for q in questions]
        whole, twice = await examiner.index(passages), await examiner.index(passages * 2)
        for question, right in zip(questions, rights, strict=True):
            await ask("set", name, fold, whole, question["q"], right)
            if examiner.by_meaning:
                examiner.cases.append(without_keywords(examiner.cases[-1], whole))
            if chance.random() < 0.3:
                await ask(
                    "set twice", name, fold, twice, question["q"], right + [at + len(found) for at in right]
                )
        for size in (1, 2, 4, 8, 16, 32) * 4:
            start = chance.randrange(len(found) - size)
            part, sources = (
                await examiner.index(passages[start : start + size]),
                dict(found[start : start + size]),
            )
            for question, right in zip(questions, rights, strict=True):
                inside = [at - start for at in right if 0 <= at - start < size]
                if chance.random() < (
                    min(1, 4 / size) if inside else 0.02 * (question["doc"] not in sources)
                ):
                    await ask("part of a set", name, fold, part, question["q"], inside)
            for kind, its_fold, query in chance.sample(stray, 12):
                await ask(kind, name, its_fold, part, query)
        for kind, its_fold, query in stray:
            await ask(kind, name, its_fold, whole, query)
        mixed = await examiner.index(notes + passages)
        for number, (_, asked, follow_ups) in enumerate(SAMPLES["notes"]):
            await ask("notes in a set", name, number % folds, mixed, chance.choice(lines(asked)), [number])
            context, (kind, its_fold, query) = lines(asked)[0], chance.choice(stray)
            await ask(
                "follow-up", name, number % folds, mixed, chance.choice(lines(follow_ups)), [number], context
            )
            await ask(f"{kind} in context", name, its_fold, mixed, query, (), context)

    index = await examiner.index(everything)
    for number, query in enumerate(lines(SAMPLES["small_talk"])):
        await ask("small talk in all sets", "", number % folds, index, query)

    for number, (_, asked, follow_ups) in enumerate(SAMPLES["notes"]):
        fold, context = number % folds, lines(asked)[0]
        others = [at for at in range(fold, len(notes), folds) if at != number]
        mine = [(kind, query) for kind, its_fold, query in stray if its_fold == fold]
        in_context = chance.sample(mine, 24)
        for size in (1, 2, 4, 10):
            kind = "one note" if size == 1 else "notes"
            chance.shuffle(others)
            index = await examiner.index([notes[at] for at in (number, *others[: size - 1])])
            for query in lines(asked):
                await ask(kind, "", fold, index, query, [0])
            for at in others[size - 1 :][:5]:
                await ask(kind, "", fold, index, chance.choice(lines(SAMPLES["notes"][at][1])))
            for kind, query in chance.sample(mine, 15):
                await ask(kind, "", fold, index, query)
            for query in lines(follow_ups) + lines(SAMPLES["follow_ups"])[fold::folds][number % 4 :: 4]:
                await ask("follow-up", "", fold, index, query, [0], context)
            for kind, query in in_context:
                await ask(f"{kind} in context", "", fold, index, query, (), context)
            for at in others[size - 1 :][-3:]:
                await ask(
                    "new subject", "", fold, index, chance.choice(lines(SAMPLES["notes"][at][1])), (), context
                )
    return examiner.cases


def fit_ranking(cases):
    """Softmax regression: among the most tempting passages, the right ones should take the probability."""
    cases = [case for case in cases if case.kind == "set" and case.right]
    signals, right = [], []
    for case in cases:
        wanted = np.isin(np.arange(len(case.asked.signals)), case.right)
        tempting = gate.top(case.asked.signals[:, :2].sum(axis=1) + 100 * wanted, 15)
        signals.append(case.asked.signals[tempting, :RANKED])
        right.append(wanted[tempting])
    signals, right = np.array(signals), np.array(right)
    sizes = Counter(case.name for case in cases)
    families = Counter(name.partition("-")[0] for name in sizes)
    shares = np.array([families[case.name.partition("-")[0]] ** -0.5 / sizes[case.name] for case in cases])

    def loss(weights):
        return -shares @ np.log((softmax(signals @ weights, axis=1) * right).sum(axis=1))

    weights = minimize(loss, np.ones(RANKED), method="L-BFGS-B", bounds=[(0, None)] * RANKED).x
    return np.pad(weights / weights.sum(), (0, len(SIGNALS) - RANKED))


def fit_network(cases, features, importance, hidden):
    groups = [(case.kind, bool(case.right)) for case in cases]
    sizes = Counter(groups)
    # A set with fewer questions counts as much as the others.
    in_set = Counter((group, case.name) for group, case in zip(groups, cases, strict=True))
    names = Counter(group for group, _ in in_set)
    weights = np.array(
        [
            importance[group]
            / (names[group] * in_set[group, case.name] if case.kind in WHOLE_SETS else sizes[group])
            for group, case in zip(groups, cases, strict=True)
        ]
    )
    scaler = StandardScaler().fit(features)
    network = MLPClassifier(hidden, solver="lbfgs", alpha=50, max_iter=200, random_state=0)
    network.fit(scaler.transform(features), [wanted for _, wanted in groups], weights / weights.mean())
    layers = list(zip(network.coefs_, network.intercepts_, strict=True))
    first, bias = layers[0]
    layers[0] = first / scaler.scale_[:, None], bias - (scaler.mean_ / scaler.scale_) @ first
    return layers


def fit(cases, by_meaning):
    ranking = fit_ranking(cases)
    single = [case for case in cases if (case.kind, bool(case.right)) in RELEVANCE]
    features = [gate.relevance_features(case.asked, ranking) for case in single]
    relevance = fit_network(single, features, RELEVANCE, (8,))
    answerable = [at for at, case in enumerate(single) if case.kind == "set" and case.right]
    sizes = Counter(single[at].name for at in answerable)
    threshold = np.quantile(
        [gate.judge(relevance, features[at]) for at in answerable],
        1 - KEPT[by_meaning],
        weights=[1 / sizes[single[at].name] for at in answerable],
        method="inverted_cdf",
    )
    relevance[-1] = relevance[-1][0], relevance[-1][1] - threshold
    paired = [case for case in cases if case.context]
    features = [gate.follow_up_features(case.query, case.asked, case.context, ranking) for case in paired]
    return gate.Gate(ranking, relevance, fit_network(paired, features, FOLLOW_UP, (4,)))


def report(title, cases, gates):
    rates = defaultdict(lambda: defaultdict(list))
    for case in cases:
        judge = gates[case.fold]
        kept = judge.choose(case.query, case.asked, case.context, 3, gated=True)
        row = rates[case.name if case.kind == "set" else case.kind]
        if case.right:
            best = [
                at in case.right for at in judge.choose(case.query, case.asked, case.context, 3, gated=False)
            ]
            row["hit@1"].append(best[0])
            row["hit@3"].append(any(best))
        row["kept" if case.right else "rejected"].append(bool(kept) == bool(case.right))
    columns = ("hit@1", "hit@3", "kept", "rejected")
    table = {
        name: [100 * np.mean(row[c]) if row[c] else np.nan for c in columns] for name, row in rates.items()
    }
    sets = sorted({case.name for case in cases if case.kind == "set"})
    table["mean of the sets"] = np.mean([table[name] for name in sets], axis=0)
    print(f"\n{title:32}", *(f"{column:>8}" for column in columns))
    for name in dict.fromkeys([*sets, "mean of the sets", *sorted(table)]):
        print(f"{name:32}", *(f"{value:8.1f}".replace("nan", "   ") for value in table[name]))


def as_json(fitted):
    networks = {
        name: [[part.round(4).tolist() for part in layer] for layer in getattr(fitted, name)]
        for name in ("relevance", "follow_up")
    }
    return {"ranking": fitted.ranking.round(4).tolist(), **networks}


async def main(folder, write, model, vectors):
    embedder = LocalEmbedder(model or DEFAULT_MODEL, CACHE_DIR, 1)
    background, weights = await Background.measure(embedder), {}
    for mode, by_meaning in (("meaning", True), ("keywords", False))[: 1 if model else 2]:
        cases = await examine(Examiner(embedder, background, by_meaning, vectors), read_sets(folder))
        folds = {case.fold for case in cases}
        if model:
            report(model, cases, dict.fromkeys(folds, gate.fitted(by_meaning)))
            continue
        held_out = {fold: fit([case for case in cases if case.fold != fold], by_meaning) for fold in folds}
        report(f"By {mode}, held out", cases, held_out)
        final = fit(cases, by_meaning)
        report(f"By {mode}, fitted on all", cases, dict.fromkeys(folds, final))
        weights[mode] = as_json(final)
    await embedder.close()
    if write and weights:
        gate.WEIGHTS.write_text(json.dumps(weights) + "\n")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--write", action="store_true", help="replace knowledge/gate.json")
    parser.add_argument("--model")
    warnings.filterwarnings("ignore", module="sklearn")
    asyncio.run(main(**vars(parser.parse_args()), vectors={}))
