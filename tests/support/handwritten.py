"""Policies as a researcher writes them, in a module that worker processes can import."""

import os
import signal

import numpy as np


class Stepped:
    """Hides a policy's type, so that the experiment functions must step it from Python."""

    def __init__(self, policy):
        self.policy = policy
        self.arms = policy.arms
        self.direction = policy._options.get("direction", "maximize")

    def select(self):
        return self.policy.select()

    def reserve(self):
        return self.policy.reserve()

    def update(self, arm, reward):
        self.policy.update(arm, reward)


class RoundRobin:
    def __init__(self, count):
        self.count = count
        self.rewards = 0

    def select(self):
        return self.rewards % self.count

    def update(self, arm, reward):
        self.rewards += 1


class Uniform:
    def __init__(self, count, generator=None):
        self.count = count
        self.generator = generator or np.random.default_rng(0)

    def select(self):
        return int(self.generator.random() * self.count)

    def update(self, arm, reward):
        pass


class KillsItsWorker(Stepped):
    """The first process to get 50 rounds into a run writes its id to `marker`, and dies."""

    def __init__(self, policy, marker):
        super().__init__(policy)
        self.marker = str(marker)
        self.parent = os.getpid()

    def update(self, arm, reward):
        super().update(arm, reward)
        if self.policy.t != 50 or os.getpid() == self.parent:
            return
        try:
            with open(self.marker, "x") as file:
                file.write(str(os.getpid()))
        except FileExistsError:
            return
        os.kill(os.getpid(), getattr(signal, "SIGKILL", signal.SIGTERM))
