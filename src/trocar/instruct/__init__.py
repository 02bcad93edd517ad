"""Models that write instructions. Only this package imports torch."""
