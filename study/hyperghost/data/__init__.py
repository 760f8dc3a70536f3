"""MedMNIST, a user's images and the embedded demo set, unpacked for memory-mapping."""
