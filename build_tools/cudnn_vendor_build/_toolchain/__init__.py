"""Everything that a compile needs: found and checked first, and only then fetched."""
