"""The engine applies specs to releases, stacks their values, and plans what can go inline."""
