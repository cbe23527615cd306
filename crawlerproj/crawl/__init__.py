"""The core that the spiders share: their base classes, and the breadth-first walk."""
