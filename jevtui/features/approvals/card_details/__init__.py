"""The evidence on a card. Gathering it only reads, and runs nothing of the project's."""
