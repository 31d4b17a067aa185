"""A cluster's Secrets in the management cluster: its keys, what its spec refers to, and the operator's state."""
