"""The dashboard: screens and widgets, and no policy."""
