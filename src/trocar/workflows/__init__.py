"""One function for each thing that a user does. Commands, pages and notebooks all call these."""
