"""The pieces of a memory. Each works alone; `tiers` puts them together."""
