"""How each kind of card looks, and what its keys do. `kinds.py` lists them."""
