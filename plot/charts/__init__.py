"""Which pictures the data can show, and how they are drawn."""
