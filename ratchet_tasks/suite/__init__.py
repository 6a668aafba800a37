"""What the user wrote: features, bindings, config and the invariant manifest."""
