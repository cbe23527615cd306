"""The window of `interactive=true`. No other run imports this package."""
