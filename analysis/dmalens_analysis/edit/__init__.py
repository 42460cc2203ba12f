"""The one text editor that fixes and passes share, and the frames that run them."""
