"""From results to tables, figures and PDFs."""
