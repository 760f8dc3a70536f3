"""Paper 2's inductive biases, as four experiments. docs/inductive-biases.md describes them."""
