"""Models for other languages, trained on this machine from Universal Dependencies treebanks."""
