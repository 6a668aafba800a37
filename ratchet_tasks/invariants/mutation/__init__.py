"""The `mutation` invariant: faults are seeded in working copies, and the tests must notice them."""
