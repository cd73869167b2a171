"""Kim's (2014) convolutional sentence classifier."""
