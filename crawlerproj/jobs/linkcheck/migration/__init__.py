"""`against`: whether the site still has every page and anchor that an older one had."""
