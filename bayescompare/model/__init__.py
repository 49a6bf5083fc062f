"""What is assumed: bases and formulas, a design of named blocks, the noise, and hyperpriors."""
