"""Several annotators: from their answers, in any form, to a row for each text."""
