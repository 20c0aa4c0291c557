"""Running one version of a project apart from its user: a copy, an environment, a home folder, no network."""
