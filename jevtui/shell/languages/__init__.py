"""The small languages inside arguments: sed, awk, jq, SQL, find and inline scripts."""
