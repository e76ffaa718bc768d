"""The plugin interface: base classes, hooks, the context and option types."""
