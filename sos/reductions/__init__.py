"""Ways to turn a task into an easier one, and to carry what is found there back. See `task.Reduction`."""
