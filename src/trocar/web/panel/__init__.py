"""The pages of a panel of experts."""
