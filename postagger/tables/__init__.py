"""Text in table columns, and tags as tables with one row per word. Needs the extra `tables`."""
