"""The config file: what it may say, reading it live, and changing it."""
