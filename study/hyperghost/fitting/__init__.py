"""The study's method on a user's own images: fit, predict and export."""
