"""Reads the workload cluster's Nodes, and carries out what has been planned for them."""
