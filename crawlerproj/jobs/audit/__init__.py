"""The parts of the audit spider."""
