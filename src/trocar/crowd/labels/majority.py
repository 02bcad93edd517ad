"""The paper's rule: an item's label is the mode of its workers' labels."""

from scipy import sparse

from trocar.crowd.votes import Votes


def fit(votes: Votes) -> sparse.csr_array:
    """Each label's share of each item's votes."""
    counts = votes.counts()
    return sparse.csr_array(counts.multiply(1 / counts.sum(axis=1)[:, None]))
