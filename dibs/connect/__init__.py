"""`dibs connect` and `dibs doctor`: the settings that tie an editor to Dibs."""
