"""The one process that decides, for every project. It never imports Textual."""
