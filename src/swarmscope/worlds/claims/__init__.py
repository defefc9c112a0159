"""The claims world: agents build on one another's claims to solve a task with spread evidence."""
