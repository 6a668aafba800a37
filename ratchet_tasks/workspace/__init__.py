"""Set-up trees, their cache, and the working copies made from them."""
