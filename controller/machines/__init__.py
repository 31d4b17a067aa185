"""Machines as values: what Azure and the Nodes say of them, what is planned for them, and what they are made from."""
