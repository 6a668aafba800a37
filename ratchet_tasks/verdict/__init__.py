"""Pure: the stored shapes, and the rules that turn outcomes into a status."""
