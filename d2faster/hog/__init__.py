"""Detecting a whole class of things with histograms of oriented gradients and a linear SVM."""
