"""`helm-inlay follow` runs the follower, or prints what installs it."""
