"""One trial, its record, and running many."""
