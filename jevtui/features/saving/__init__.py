"""Saves what each call would destroy, and lets the person take a call back."""
