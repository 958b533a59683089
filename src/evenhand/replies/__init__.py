"""The one reader of what models write. It imports nothing of ours but `requests`."""
