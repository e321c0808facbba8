"""Compares shardlab's placements with those of the real programs."""
