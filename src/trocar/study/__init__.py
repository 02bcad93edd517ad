"""Everything that a study stores: frames, people, assignments, references and the ledger."""
