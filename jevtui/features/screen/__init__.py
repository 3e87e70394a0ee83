"""Judges untrusted text for junk, injected instructions and secret material."""
