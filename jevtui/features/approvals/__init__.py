"""Decides whether a request runs, is asked about, is held or is denied."""
