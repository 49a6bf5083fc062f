"""What is assumed: bases, priors, and the algebra that every method shares."""
