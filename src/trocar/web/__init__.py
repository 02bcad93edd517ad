"""The pages of workers, panelists, staff and owners, and the JSON API behind them."""
