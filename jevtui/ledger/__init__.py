"""One SQLite file with every verdict and the judge's cached answers."""
