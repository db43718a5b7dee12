"""One member: a sparse variational GPLVM, its bound and its training."""
