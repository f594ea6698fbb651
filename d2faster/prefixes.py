"""What marks an argument as words or as a box, where a file's name is expected."""

TEXT_PREFIX, BOX_PREFIX = "text:", "box:"
