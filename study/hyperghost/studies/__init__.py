"""Study files, and the trials that they call for."""
