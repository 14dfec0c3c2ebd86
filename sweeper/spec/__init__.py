"""The spec: a YAML file, read into frozen and typed settings."""
