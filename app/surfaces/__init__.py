"""The ways in. Each wires the parts together and holds no engine logic."""
