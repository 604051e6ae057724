"""What every page is built from: the signed-in member, forms, buttons, lists and text."""
