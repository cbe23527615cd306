"""A live site and a built folder, as linkcheck and audit see them."""
