"""Training of dish models on past orders."""
