"""The checks of `jevtui doctor` and Setup. `checkup.py` lists them."""
