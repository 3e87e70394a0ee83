"""The judge, as tools for the agent."""
