"""What is observed: datasets, table reading and simulators."""
