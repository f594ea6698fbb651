"""Times every feature through Python and through the command line, beside its peers."""
