"""The worker's and the expert's pages, and the JSON API behind them."""
