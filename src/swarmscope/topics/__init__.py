"""What is measured. Each file holds a metric with its finding, sentence and figure."""
