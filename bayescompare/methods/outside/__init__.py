"""Methods from outside: finding a user's function, showing it the problem, and making a fit of what it returns."""
