"""The LLD paper's maths: co-occurrence, PPMI, word weights, text similarity and the pair term."""
