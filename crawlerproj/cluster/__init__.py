"""Spreads a crawl over a Ray cluster. The coordinator keeps the walk, and replicas fetch.

    coordinator ── relay ══ Ray ══ actor ── replica

Only the relay and the actors load Ray. They are processes of their own that pass bytes along.
"""
