"""One engine for each kind of MDP, behind one protocol."""
