"""The jobs: comparing methods and selecting among models."""
