"""Reads pages after their scripts ran."""
