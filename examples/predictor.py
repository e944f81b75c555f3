"""A run-time predictor, fitted with scikit-learn on the jobs that have ended so far.

schedbench simulate synthetic --estimates predictor.py:Predictor --backfill-order sjf
"""

import numpy as np
from sklearn.linear_model import Ridge


class Predictor:
    def __init__(self, refit_every=500):
        self.refit_every = refit_every
        self.model, self.last_run = None, {}
        self.waiting, self.rows, self.runs = {}, [], []

    def predict(self, job):
        row = np.log([job.request, job.width, self.last_run.get(job.user, job.request)])
        self.waiting[job.id] = row
        if self.model is None:
            return job.request
        return np.exp(row @ self.model.coef_ + self.model.intercept_)

    def observe(self, job, run):
        self.last_run[job.user] = run
        self.rows.append(self.waiting.pop(job.id))
        self.runs.append(run)
        if len(self.runs) % self.refit_every == 0:
            self.model = Ridge().fit(self.rows[-5000:], np.log(self.runs[-5000:]))
