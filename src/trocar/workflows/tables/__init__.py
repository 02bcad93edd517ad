"""Agreement and consensus for any table of labels, ratings, pairs or clicks."""

from trocar.workflows.tables.agreement import TableAgreement, measure_agreement
from trocar.workflows.tables.consensus import TableConsensus, find_consensus

__all__ = ["TableAgreement", "TableConsensus", "find_consensus", "measure_agreement"]
