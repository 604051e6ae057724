"""Files and GitHub, in and out. It writes issues and cases through the functions of `tracker`."""
