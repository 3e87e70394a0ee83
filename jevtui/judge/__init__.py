"""The System One client: typed questions in, validated probabilities out."""
