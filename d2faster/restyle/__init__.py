"""Style transfer, to make one sensor's image look like another's before matching."""
