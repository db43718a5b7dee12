"""Classes from latents: classifiers, their fusion over members, and honest scores."""
