"""Eggs for scrapyd can only be built through this file. pyproject.toml says what goes in them."""

from setuptools import setup

setup()
