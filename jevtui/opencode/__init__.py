"""OpenCode as it lies on disk: its config, its plugin folder and its storage."""
