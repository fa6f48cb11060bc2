"""What the processes say to each other, and how one of ours is started."""
