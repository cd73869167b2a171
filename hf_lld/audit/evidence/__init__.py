"""What is known of each text apart from its label, and the scores for its classes that follow from that."""
