"""What every part uses: array types, errors, options, English, tables of text, JSON and worker processes."""
