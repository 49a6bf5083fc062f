"""What a method returns: distributions over α and β, the weights and new targets."""
