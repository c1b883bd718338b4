"""The decision record, and the gate that no flag passes without it."""
