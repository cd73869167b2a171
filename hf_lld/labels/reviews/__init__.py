"""Read the labels that people have checked, and add them to the data as `Reviews`."""
