"""Studies: from a TOML file to a grid, to trials, to a table."""
