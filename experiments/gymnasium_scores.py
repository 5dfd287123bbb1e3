"""Learn on the compiled twins, and score each policy in the real Gymnasium environment."""

from statistics import fmean

import gymnasium
import numpy as np

import fastcog
from common import REPORTED, options, spread, write_table

ENVIRONMENTS = "CartPole-v1", "MountainCar-v0", "Acrobot-v1"
EPISODES = 100
COUNTS = {"steps": "Training", "probe_steps": "Mini-trial", "check_steps": "Checking"}
QUICK = {"max_steps": 20_000, "economy_steps": 100_000, "max_prototypes": 16}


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


def row(name: str, economy: bool, quick: bool) -> dict[str, str]:
    seeds = range(REPORTED, REPORTED + (1 if quick else 10))
    settings = {"economy": economy} | (QUICK if quick else {})
    runs = fastcog.sweep(f"gym:{name}", seeds=seeds, settings=settings)
    scores = [
        round(score(name, runs.policy(run), int(seed), 3 if quick else EPISODES), 1)
        for run, seed in zip(runs["run"], runs["seed"], strict=True)
    ]
    return {
        "Environment": name,
        "Economy": "on" if economy else "off",
        "Score": spread(scores),
        "Called solved": f"{runs['solved'].sum()} of {len(runs)}",
        "Prototypes": spread(runs["prototypes"]),
    } | {f"{kind} steps": f"{np.median(runs[count]):,.0f}" for count, kind in COUNTS.items()}


def main() -> None:
    quick, out = options("gymnasium_scores", __doc__)
    rows = [row(name, economy, quick) for name in ENVIRONMENTS for economy in (True, False)]
    write_table(out / "table.md", rows)


if __name__ == "__main__":
    main()
