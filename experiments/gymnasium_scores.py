"""Learn on the compiled twins, and score each policy in the real Gymnasium environment."""

import argparse
import csv
from pathlib import Path
from statistics import fmean, median
from typing import Any

import gymnasium

import fastcog

TARGETS = {"CartPole-v1": 475, "MountainCar-v0": -130, "Acrobot-v1": -120}
SEEDS = range(1000, 1010)  # none of them was used for tuning
EPISODES = 100
COUNTS = ("prototypes", "steps", "probe_steps", "check_steps")
QUICK = {"max_steps": 50_000, "economy": False}


def score(name: str, policy: fastcog.Policy, seed: int, episodes: int) -> float:
    """The mean return of episodes from Gymnasium's own starts, under its own time limit."""
    env, returns = gymnasium.make(name), []
    for episode in range(episodes):
        observation, _ = env.reset(seed=seed * EPISODES + episode)
        earned, over = 0.0, False
        while not over:
            observation, reward, terminated, truncated, _ = env.step(policy.act(observation))
            earned, over = earned + float(reward), terminated or truncated
        returns.append(earned)
    return fmean(returns)


def run(name: str, seed: int, quick: bool, out: Path) -> dict[str, Any]:
    learned = fastcog.learn(f"gym:{name}", seed=seed, settings=QUICK if quick else None)
    learned.policy.save(out / f"{name}-{seed}.json")
    mean = score(name, learned.policy, seed, 3 if quick else EPISODES)
    return {"environment": name, "seed": seed, "score": mean} | learned.to_dict()


def summary(name: str, rows: list[dict[str, Any]]) -> str:
    scores = [row["score"] for row in rows]
    cells = [
        name,
        str(TARGETS[name]),
        f"{median(scores):.1f} ({min(scores):.1f} to {max(scores):.1f})",
        f"{sum(row['solved'] for row in rows)} of {len(rows)}",
        *(f"{median(row[count] for row in rows):,.0f}" for count in COUNTS),
        f"{max(row['steps'] + row['probe_steps'] for row in rows):,}",
    ]
    return f"| {' | '.join(cells)} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="one seed, on a small budget")
    parser.add_argument("--out", type=Path, default="results/gymnasium_scores", metavar="DIR")
    arguments = parser.parse_args()
    out, quick = arguments.out, arguments.quick
    try:
        out.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        parser.error(f"cannot make the folder {out}: {error.strerror}")
    print(
        "| Environment | Target | Score (range) | Solved | Prototypes | Training steps "
        "| Mini-trial steps | Checking steps | Most training and mini-trial steps |\n"
        f"{'|---' * 9}|"
    )
    rows = []
    for name in TARGETS:
        runs = [run(name, seed, quick, out) for seed in (SEEDS[:1] if quick else SEEDS)]
        print(summary(name, runs), flush=True)
        rows += runs
    with open(out / "runs.csv", "w", newline="") as file:
        table = csv.DictWriter(file, rows[0])
        table.writeheader()
        table.writerows(rows)


if __name__ == "__main__":
    main()
