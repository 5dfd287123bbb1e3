"""The default learner's loops. None touches a task, so each is compiled once for all."""
