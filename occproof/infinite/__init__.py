"""Beyond finite memory and finite spaces: growing epochs, clocks, walks and intervals."""
