"""The recipe `retrieval` on all of UCM-Captions, and its network without the retrieval."""

import time

import numpy as np

from benchmarks.seeds import SEEDS, UCM, answers_of, ciders, records_of, trained
from trocar.models.instruct.recipe import load_recipe

if __name__ == "__main__":
    for seed in SEEDS:
        began_s = time.process_time()
        run = trained("ucm-retrieval-base", records_of(UCM), load_recipe("retrieval"), seed)
        print(f"seed {seed}: {time.process_time() - began_s:.0f} CPU s")
        for share in (run.retrieval.share, 0):
            run.retrieval.share = share
            scores = (f"{s} {np.mean(ciders(*answers_of(run, s))):.2f}" for s in ("val", "test"))
            print(f"  with retrieval's share at {share}: {', '.join(scores)}", flush=True)
