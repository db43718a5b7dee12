"""A child that keeps the interpreter locked, as a reader that is written in C may."""

from engplvm_workers.processes import end_with_parent, parent_connection

end_with_parent()
parent_connection().send("busy")
sum(range(10**11))
